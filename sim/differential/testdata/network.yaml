apiVersion: v1
kind: Service
metadata: {name: internal}
spec:
  type: ClusterIP
  selector: {app: demo}
  ipFamilies: [IPv4]
  ipFamilyPolicy: PreferDualStack
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  ports:
    - {name: http, port: 80, targetPort: 8080, protocol: TCP, appProtocol: http}
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: demo}, ports: [{port: 2380}]}
---
apiVersion: v1
kind: Service
metadata: {name: on-nodes}
spec: {type: NodePort, externalTrafficPolicy: Cluster, externalIPs: [192.0.2.7], selector: {app: demo}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  allocateLoadBalancerNodePorts: true
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [192.0.2.0/24]
  selector: {app: demo}
  ports: [{name: https, port: 443}]
status: {loadBalancer: {ingress: [{ip: 192.0.2.9, ipMode: VIP}, {hostname: lb.example.com}]}}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: Endpoints
metadata: {name: outside}
subsets:
  - addresses: [{ip: 192.0.2.1, hostname: a, nodeName: node-1}]
    notReadyAddresses: [{ip: 192.0.2.2}]
    ports: [{name: http, port: 80, protocol: TCP}, {name: https, port: 443}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: outside-1, labels: {kubernetes.io/service-name: outside}}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], hostname: a, nodeName: node-1, conditions: {ready: true}}]
ports: [{name: http, port: 80, protocol: TCP, appProtocol: http}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: clients}
spec:
  podSelector: {matchLabels: {app: demo}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {role: client}}, namespaceSelector: {matchLabels: {team: a}}}]
      ports: [{port: http, protocol: TCP}]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/28]}}]
      ports: [{port: 8000, endPort: 8100}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  ingressClassName: proxy
  defaultBackend: {service: {name: internal, port: {number: 80}}}
  tls: [{hosts: [example.com], secretName: tls}]
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: /api, pathType: Prefix, backend: {service: {name: internal, port: {name: http}}}}
          - {path: /files, pathType: ImplementationSpecific, backend: {resource: {apiGroup: example.com, kind: Bucket, name: files}}}
status: {loadBalancer: {ingress: [{ip: 192.0.2.9}, {hostname: lb.example.com}]}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: proxy}
spec:
  controller: example.com/proxy
  parameters: {apiGroup: example.com, kind: Settings, name: proxy, scope: Namespace, namespace: default}
