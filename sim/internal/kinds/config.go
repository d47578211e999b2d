package kinds

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func configMapRules() rules[*corev1.ConfigMap] {
	type configMap = *corev1.ConfigMap
	return rules[configMap]{
		shortNames: []string{"cm"},
		validate: func(c configMap) field.ErrorList {
			data := map[string][]byte{}
			maps.Copy(data, c.BinaryData)
			for key, value := range c.Data {
				data[key] = []byte(value)
			}
			return validateData(data)
		},
		validateUpdate: func(c, old configMap) field.ErrorList {
			return validateFrozen(c.Immutable, old.Immutable, []any{c.Data, c.BinaryData}, []any{old.Data, old.BinaryData})
		},
		columns: []column[configMap]{
			col("Data", func(c configMap) string { return fmt.Sprint(len(c.Data) + len(c.BinaryData)) }),
			ageColumn[configMap](),
		},
	}
}

func secretRules() rules[*corev1.Secret] {
	type secret = *corev1.Secret
	return rules[secret]{
		defaults: func(s secret) {
			setDefault(&s.Type, corev1.SecretTypeOpaque)
			for key, value := range s.StringData {
				if s.Data == nil {
					s.Data = map[string][]byte{}
				}
				s.Data[key] = []byte(value)
			}
			s.StringData = nil
		},
		validate: func(s secret) field.ErrorList {
			p := problems{validateData(s.Data)}
			if s.Type == corev1.SecretTypeTLS {
				for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
					_, ok := s.Data[key]
					p.require(field.NewPath("data").Key(key), ok)
				}
			}
			return p.list
		},
		validateUpdate: func(s, old secret) field.ErrorList {
			p := problems{validateFrozen(s.Immutable, old.Immutable, s.Data, old.Data)}
			p.immutable(field.NewPath("type"), s.Type, old.Type)
			return p.list
		},
		fields: func(s secret) fields.Set { return fields.Set{"type": string(s.Type)} },
		columns: []column[secret]{
			col("Type", func(s secret) string { return string(s.Type) }),
			col("Data", func(s secret) string { return fmt.Sprint(len(s.Data)) }),
			ageColumn[secret](),
		},
	}
}

func validateData(data map[string][]byte) field.ErrorList {
	var p problems
	size := 0
	for key, value := range data {
		p.invalid(field.NewPath("data").Key(key), key, validation.IsConfigMapKey(key)...)
		size += len(value)
	}
	if size > corev1.MaxSecretSize {
		p.add(field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
	return p.list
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
