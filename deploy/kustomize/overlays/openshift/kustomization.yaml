# For OpenShift, where an operator runs Argo. The base needs no change: it fixes no UID and no group.
# Tested on plain Kubernetes under OpenShift's restrictions, but not on OpenShift itself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
- ../../base
- rollout-manager.yaml

components:
# - ../../components/snippet-policy
# - ../../components/keep-upstreams
# - ../../components/tracing
# - ../../components/prometheus
# - ../../components/network-policy

# The operator puts Argo's ServiceAccount beside the RolloutManager.
replacements:
- source: {kind: RolloutManager, fieldPath: metadata.namespace}
  targets:
  - select: {kind: ClusterRoleBinding, name: nic-rollouts-plugin}
    fieldPaths: [subjects.0.namespace]
