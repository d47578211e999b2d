package legacy

// ToCertManagerLayout gives the contents of a cluster's three Secrets in cert-manager's layout, if they have that of
// the CoreOS operator. There, the CA beside a certificate is the one that checks the other side, so the server's and
// the client's CAs are swapped.
func ToCertManagerLayout(peer, server, client map[string][]byte) (_, _, _ map[string][]byte) {
	rekey := func(data map[string][]byte, role string, issuer []byte) map[string][]byte {
		if data["tls.crt"] != nil || data[role+".crt"] == nil {
			return data
		}
		if issuer == nil {
			issuer = data[role+"-ca.crt"]
		}
		return map[string][]byte{"tls.crt": data[role+".crt"], "tls.key": data[role+".key"], "ca.crt": issuer}
	}
	return rekey(peer, "peer", nil), rekey(server, "server", client["etcd-client-ca.crt"]), rekey(client, "etcd-client", server["server-ca.crt"])
}
