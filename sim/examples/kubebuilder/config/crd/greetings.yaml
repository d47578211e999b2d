---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: greetings.example.com
spec:
  group: example.com
  scope: Namespaced
  names:
    kind: Greeting
    plural: greetings
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [whom, word]
              properties:
                whom: {type: string, maxLength: 64}
                word: {type: string, maxLength: 64}
              x-kubernetes-validations:
                - rule: self.word != self.whom
                  message: word and whom must differ
            status:
              type: object
              properties:
                text: {type: string}
