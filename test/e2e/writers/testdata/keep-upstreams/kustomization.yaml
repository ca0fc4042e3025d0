# The product with the component, for the namespaces that ask for it. The sandbox's Kubernetes has the API as a beta.
resources:
- ../../../../../deploy/kustomize/base
components:
- ../../../../../deploy/kustomize/components/keep-upstreams
patches:
- target: {kind: MutatingAdmissionPolicyBinding}
  patch: |-
    - {op: add, path: /spec/matchResources, value: {namespaceSelector: {matchLabels: {keep-upstreams: "true"}}}}
- target: {kind: "MutatingAdmissionPolicy(Binding)?"}
  patch: |-
    - {op: replace, path: /apiVersion, value: admissionregistration.k8s.io/v1beta1}
