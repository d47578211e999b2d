package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func configMapRules() rules.Kind[*corev1.ConfigMap] {
	type configMap = *corev1.ConfigMap
	return rules.Kind[configMap]{
		ShortNames: []string{"cm"},
		ValidateUpdate: func(f check.Field, c, old configMap) {
			checkFrozen(f, c.Immutable, old.Immutable, map[string]bool{
				"data": !maps.Equal(c.Data, old.Data), "binaryData": !maps.EqualFunc(c.BinaryData, old.BinaryData, bytes.Equal),
			})
		},
		Columns: []rules.Column[configMap]{
			rules.Col("Data", func(c configMap) string { return fmt.Sprint(len(c.Data) + len(c.BinaryData)) }),
			rules.Age[configMap](),
		},
	}
}

func secretRules() rules.Kind[*corev1.Secret] {
	type secret = *corev1.Secret
	return rules.Kind[secret]{
		ValidateUpdate: func(f check.Field, s, old secret) {
			checkFrozen(f, s.Immutable, old.Immutable, map[string]bool{"data": !maps.EqualFunc(s.Data, old.Data, bytes.Equal)})
			f.At("type").Immutable(s.Type, old.Type)
		},
		Fields: func(s secret) fields.Set { return fields.Set{"type": string(s.Type)} },
		Columns: []rules.Column[secret]{
			rules.Col("Type", func(s secret) string { return string(s.Type) }),
			rules.Col("Data", func(s secret) string { return fmt.Sprint(len(s.Data)) }),
			rules.Age[secret](),
		},
	}
}

var configTypes = []check.Entry{
	check.Type[corev1.ConfigMap]{Check: func(f check.Field, c *corev1.ConfigMap) {
		checkSize(f, checkKeys(f.At("data"), c.Data)+checkKeys(f.At("binaryData"), c.BinaryData))
		for key := range c.BinaryData {
			_, twice := c.Data[key]
			f.At("data").Key(key).Want(!twice, key, "duplicate of key present in binaryData")
		}
	}},
	check.Type[corev1.Secret]{Check: checkSecret, Default: func(s *corev1.Secret) {
		check.Default(&s.Type, corev1.SecretTypeOpaque)
		for key, value := range s.StringData {
			if s.Data == nil {
				s.Data = map[string][]byte{}
			}
			s.Data[key] = []byte(value)
		}
		s.StringData = nil
	}},
}

// checkKeys checks the keys of data, and returns the size of its values.
func checkKeys[V string | []byte](f check.Field, data map[string]V) (size int) {
	for key, value := range data {
		f.Key(key).Is(&key, check.ConfigKey)
		size += len(value)
	}
	return size
}

func checkSize(f check.Field, size int) {
	if size > corev1.MaxSecretSize {
		f.Add(field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
}

func checkSecret(f check.Field, s *corev1.Secret) {
	data := f.At("data")
	checkSize(f, checkKeys(data, s.Data))
	has := func(key string) bool { _, ok := s.Data[key]; return ok }
	switch s.Type {
	case corev1.SecretTypeServiceAccountToken:
		f.At("metadata.annotations").Key(corev1.ServiceAccountNameKey).Require(s.Annotations[corev1.ServiceAccountNameKey] != "")
	case corev1.SecretTypeDockercfg, corev1.SecretTypeDockerConfigJson:
		if key := "." + path.Base(string(s.Type)); data.Key(key).Require(has(key)) {
			data.Key(key).Want(json.Unmarshal(s.Data[key], &struct{}{}) == nil, "<secret contents redacted>", "must be a JSON object")
		}
	case corev1.SecretTypeBasicAuth:
		for _, key := range []string{corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey} {
			data.Key(key).Require(has(corev1.BasicAuthUsernameKey) || has(corev1.BasicAuthPasswordKey))
		}
	case corev1.SecretTypeSSHAuth:
		data.Key(corev1.SSHAuthPrivateKey).Require(len(s.Data[corev1.SSHAuthPrivateKey]) > 0)
	case corev1.SecretTypeTLS:
		data.Key(corev1.TLSCertKey).Require(has(corev1.TLSCertKey))
		data.Key(corev1.TLSPrivateKeyKey).Require(has(corev1.TLSPrivateKeyKey))
	}
}

// checkFrozen refuses changes to an immutable ConfigMap or Secret. changed says which of its fields differ.
func checkFrozen(f check.Field, immutable, wasImmutable *bool, changed map[string]bool) {
	changed["immutable"] = !ptr.Deref(immutable, false)
	for name, differs := range changed {
		f.At(name).Forbid(differs && ptr.Deref(wasImmutable, false), "field is immutable when `immutable` is set")
	}
}
