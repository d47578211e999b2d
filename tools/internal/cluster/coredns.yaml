# conda-forge's CoreDNS cannot read kubeadm's Corefile, and has no resolver to forward to.
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    . {
        errors
        health
        ready
        kubernetes cluster.local in-addr.arpa ip6.arpa {
            ttl 1
        }
    }
    # podman adds this domain to every search list. A failure in it would end each look-up.
    dns.podman {
        template ANY ANY {
            rcode NXDOMAIN
        }
    }
