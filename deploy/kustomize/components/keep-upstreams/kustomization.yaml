# Keeps a split VirtualServer valid when another writer replaces only its upstreams, as a client-side
# `helm upgrade` does. Needs Kubernetes 1.36 or later.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
- policy.yaml
