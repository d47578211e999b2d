package core

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func configMapRules() rules.Kind[*corev1.ConfigMap] {
	type configMap = *corev1.ConfigMap
	return rules.Kind[configMap]{
		ShortNames: []string{"cm"},
		Validate: func(c configMap) field.ErrorList {
			data := map[string][]byte{}
			maps.Copy(data, c.BinaryData)
			for key, value := range c.Data {
				data[key] = []byte(value)
			}
			return validateData(data)
		},
		ValidateUpdate: func(c, old configMap) field.ErrorList {
			return validateFrozen(c.Immutable, old.Immutable, []any{c.Data, c.BinaryData}, []any{old.Data, old.BinaryData})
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
		Defaults: func(s secret) {
			rules.Default(&s.Type, corev1.SecretTypeOpaque)
			for key, value := range s.StringData {
				if s.Data == nil {
					s.Data = map[string][]byte{}
				}
				s.Data[key] = []byte(value)
			}
			s.StringData = nil
		},
		Validate: func(s secret) field.ErrorList {
			p := rules.Problems{List: validateData(s.Data)}
			if s.Type == corev1.SecretTypeTLS {
				for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
					_, ok := s.Data[key]
					p.Require(field.NewPath("data").Key(key), ok)
				}
			}
			return p.List
		},
		ValidateUpdate: func(s, old secret) field.ErrorList {
			p := rules.Problems{List: validateFrozen(s.Immutable, old.Immutable, s.Data, old.Data)}
			p.Immutable(field.NewPath("type"), s.Type, old.Type)
			return p.List
		},
		Fields: func(s secret) fields.Set { return fields.Set{"type": string(s.Type)} },
		Columns: []rules.Column[secret]{
			rules.Col("Type", func(s secret) string { return string(s.Type) }),
			rules.Col("Data", func(s secret) string { return fmt.Sprint(len(s.Data)) }),
			rules.Age[secret](),
		},
	}
}

func validateData(data map[string][]byte) field.ErrorList {
	var p rules.Problems
	size := 0
	for key, value := range data {
		p.Invalid(field.NewPath("data").Key(key), key, validation.IsConfigMapKey(key)...)
		size += len(value)
	}
	if size > corev1.MaxSecretSize {
		p.Add(field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
	return p.List
}

func validateFrozen(immutable, wasImmutable *bool, data, oldData any) field.ErrorList {
	const message = "field is immutable when `immutable` is set"
	switch {
	case !ptr.Deref(wasImmutable, false):
		return nil
	case !ptr.Deref(immutable, false):
		return field.ErrorList{field.Forbidden(field.NewPath("immutable"), message)}
	case !equality.Semantic.DeepEqual(data, oldData):
		return field.ErrorList{field.Forbidden(field.NewPath("data"), message)}
	}
	return nil
}
