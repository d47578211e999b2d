# Each case installs this under a group of its own.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP}
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
      selectableFields: [{jsonPath: .spec.color}]
      additionalPrinterColumns: [{name: Color, type: string, jsonPath: .spec.color}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              default: {size: 3}
              x-kubernetes-validations:
                - {rule: "self.size <= 9", message: at most 9, fieldPath: .size}
              properties:
                size: {type: integer, default: 3, minimum: 0}
                color: {type: string, maxLength: 20}
                serial:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations: [{rule: self == oldSelf, message: serial is immutable}]
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}}}
            status:
              type: object
              properties:
                size: {type: integer}
