# The webhooks and the policy match a group that nothing serves, so that they are never called.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: defaults}
webhooks:
  - name: defaults.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
    clientConfig: {service: {namespace: differential, name: internal, path: /mutate, port: 443}}
    namespaceSelector: {matchLabels: {team: a}}
    rules: [{apiGroups: [none.example.com], apiVersions: [v1], resources: [things], operations: [CREATE, UPDATE], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
  - name: checks.example.com
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    matchPolicy: Exact
    clientConfig: {url: "https://127.0.0.1:1/validate"}
    objectSelector: {matchLabels: {checked: "true"}}
    matchConditions: [{name: named, expression: object.metadata.name != ''}]
    rules: [{apiGroups: [none.example.com], apiVersions: ["*"], resources: [things, things/status], operations: ["*"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]}
  variables: [{name: size, expression: object.spec.size}]
  validations: [{expression: variables.size < 5, message: It is too large., reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec:
  policyName: small
  validationActions: [Deny, Audit]
  paramRef: {name: settings, parameterNotFoundAction: Allow}
  matchResources: {namespaceSelector: {matchLabels: {team: a}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, minimum: 1, maximum: 9}
                colour: {type: string, enum: [Red, Green], default: Red}
                name: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: self == oldSelf, message: It is immutable.}]}
                parts: {type: array, x-kubernetes-list-type: set, items: {type: string}}
            status: {type: object, properties: {size: {type: integer, minimum: 0}}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: demo, labels: {app: demo}}
spec: {size: 3, colour: Green, name: first, parts: [a, b]}
status: {size: 3}
