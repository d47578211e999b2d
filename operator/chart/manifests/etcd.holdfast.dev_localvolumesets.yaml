---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: localvolumesets.etcd.holdfast.dev
spec:
  group: etcd.holdfast.dev
  names:
    kind: LocalVolumeSet
    listKind: LocalVolumeSetList
    plural: localvolumesets
    shortNames:
    - lvs
    singular: localvolumeset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.storageClassName
      name: Class
      type: string
    - jsonPath: .status.available
      name: Available
      type: integer
    - jsonPath: .status.bound
      name: Bound
      type: integer
    - jsonPath: .status.released
      name: Released
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LocalVolumeSet offers disks or folders of nodes as local PersistentVolumes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: LocalVolumeSetSpec asks for one volume for each path on each
              selected node.
            properties:
              capacity:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  Capacity is the size that each volume is said to have. Nothing enforces it. A change reaches the same volumes as
                  one of reclaimPolicy.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: 'must be greater than zero: give a size such as 100Gi'
                  rule: 'type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity(''0''))'
              nodeSelector:
                additionalProperties:
                  type: string
                description: NodeSelector holds the labels that a node must have.
                  Left out, every node is selected.
                type: object
              paths:
                description: |-
                  Paths are the mounted disks or folders on each node. They must lie under a root that the manager's
                  --local-volume-root allows.
                items:
                  maxLength: 512
                  type: string
                  x-kubernetes-validations:
                  - message: must be an absolute path with no . or .. in it, like
                      /mnt/disks/a
                    rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              reclaimPolicy:
                default: Retain
                description: |-
                  ReclaimPolicy Delete wipes a volume when its claim has gone, and offers it again. Retain keeps its data.
                  A change reaches the volumes that are offered from then on, and those that are still unused.
                enum:
                - Retain
                - Delete
                type: string
              storageClassName:
                description: StorageClassName is the class of the volumes.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'cannot change, since claims are bound by it: make another
                    set'
                  rule: self == oldSelf
            required:
            - capacity
            - paths
            - storageClassName
            type: object
          status:
            description: LocalVolumeSetStatus counts the set's volumes by phase.
            properties:
              available:
                format: int32
                type: integer
              bound:
                format: int32
                type: integer
              conditions:
                description: Conditions are Ready and DeletionBlocked.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failed:
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              pending:
                format: int32
                type: integer
              problems:
                description: Problems lists the first 100 paths that are not offered,
                  and why.
                items:
                  description: PathProblem says why a path of a node is not offered.
                  properties:
                    message:
                      type: string
                    node:
                      type: string
                    path:
                      type: string
                    reason:
                      type: string
                  required:
                  - message
                  - node
                  - path
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              released:
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name also names volumes and Jobs: use at most 40 characters'
          rule: size(self.metadata.name) <= 40
    served: true
    storage: true
    subresources:
      status: {}
