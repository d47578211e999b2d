package testprogram

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// This file speaks to the API server with the standard library alone, so that the program stays small.

func whoami(dir string) error {
	token, noToken := os.ReadFile(filepath.Join(dir, "token"))
	ca, noCA := os.ReadFile(filepath.Join(dir, "ca.crt"))
	url := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")) + "/apis/authentication.k8s.io/v1/selfsubjectreviews"
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader("{}"))
	if err := errors.Join(noToken, noCA, err); err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", "application/json")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	response, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var review struct {
		Status struct{ UserInfo struct{ Username string } }
	}
	err = json.NewDecoder(response.Body).Decode(&review)
	fmt.Println("I am", review.Status.UserInfo.Username)
	return err
}

// serveWebhooks serves two webhooks, with the certificate and key in TLS_CRT and TLS_KEY. /convert calls the field
// spec.size of version v1 spec.count in any other, and fails for the size 13. /mutate notes in an annotation at which
// version it has seen an object.
func serveWebhooks(address string) error {
	certificate, err := tls.X509KeyPair([]byte(os.Getenv("TLS_CRT")), []byte(os.Getenv("TLS_KEY")))
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return err
	}
	go func() {
		fmt.Println(http.Serve(listener, http.HandlerFunc(answerReview)))
		os.Exit(1)
	}()
	return nil
}

type object = map[string]any

func answerReview(w http.ResponseWriter, r *http.Request) {
	var review struct {
		APIVersion, Kind string
		Request          struct {
			UID, DesiredAPIVersion string
			Object                 object
			Objects                []object
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	asked := review.Request
	response := object{"uid": asked.UID, "convertedObjects": asked.Objects, "result": object{"status": "Success"}}
	for _, obj := range asked.Objects {
		spec, _ := obj["spec"].(object)
		size, name := cmp.Or(spec["size"], spec["count"]), "count"
		if strings.HasSuffix(asked.DesiredAPIVersion, "/v1") {
			name = "size"
		}
		if obj["apiVersion"], obj["spec"] = asked.DesiredAPIVersion, (object{name: size}); size == 13.0 {
			response["result"] = object{"status": "Failure", "message": "that size is unlucky"}
		}
	}
	if r.URL.Path == "/mutate" {
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/metadata/annotations","value":{"seen":%q}}]`, asked.Object["apiVersion"])
		response = object{"uid": asked.UID, "allowed": true, "patchType": "JSONPatch", "patch": patch}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{"apiVersion": review.APIVersion, "kind": review.Kind, "response": response}) // It fails only if the client has gone.
}
