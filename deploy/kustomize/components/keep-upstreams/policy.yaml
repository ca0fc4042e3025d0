# NIC drops a VirtualServer whose routes name an upstream that is gone. So an update keeps each
# upstream of the controller's that its routes still name.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: nic-rollouts-keep-upstreams
spec:
  # Where this cannot be evaluated, the update goes through and the controller mends the object.
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
    - apiGroups: [k8s.nginx.org]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [virtualservers, virtualserverroutes]
  variables:
  - name: present
    expression: dyn(object).?spec.?upstreams.orValue([]).map(upstream, upstream.?name.orValue(''))
  - name: removed
    expression: |-
      dyn(oldObject).?spec.?upstreams.orValue([]).filter(upstream,
        upstream.?name.orValue('').startsWith('nic-rollouts-') && !(upstream.name in variables.present))
  - name: routes
    expression: dyn(object).?spec.?routes.orValue([]) + dyn(object).?spec.?subroutes.orValue([])
  - name: needed
    expression: |-
      variables.removed.filter(upstream, variables.routes.exists(route,
        ([route] + route.?matches.orValue([])).exists(choice,
          ([choice] + choice.?splits.orValue([])).exists(share,
            share.?action.?pass.or(share.?action.?proxy.?upstream).orValue('') == upstream.name))))
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: "variables.needed.map(upstream, JSONPatch{op: 'add', path: '/spec/upstreams/-', value: upstream})"
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: nic-rollouts-keep-upstreams
spec:
  policyName: nic-rollouts-keep-upstreams
