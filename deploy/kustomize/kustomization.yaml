# The usual installation. Enable the components that you want; each explains itself in its own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
- base

components:
# - components/snippet-policy
# - components/keep-upstreams
# - components/tracing
# - components/prometheus
# - components/network-policy
