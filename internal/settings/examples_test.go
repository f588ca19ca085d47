package settings

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func readExample[T any](t *testing.T, name string) (example T) {
	t.Helper()
	content, err := os.ReadFile("../../configs/" + name)
	if err == nil {
		err = yaml.Unmarshal(content, &example)
	}
	if err != nil {
		t.Fatal(err)
	}
	return example
}

// checkContainer loads a container's variables over those of the image.
func checkContainer(t *testing.T, variables map[string]string) {
	image, err := os.ReadFile("../../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(PLANWRIGHT_\w+)=(\S+)`).FindAllStringSubmatch(string(image), -1) {
		t.Setenv(match[1], match[2])
	}
	const secret = "0123456789abcdef0123456789abcdef"
	for name, value := range variables {
		if strings.HasSuffix(name, "_FILE") {
			value = write(t, "secret", secret)
		} else if strings.HasPrefix(value, "${") {
			value = secret
		}
		t.Setenv(name, value)
	}
	loaded := mustLoad(t, "")
	if store := loaded.Dispatch.Store; store.URL == "" || store.Password != secret || loaded.Password != secret {
		t.Errorf("the store or a password was not taken from %v", variables)
	}
}

func TestTheComposeExampleIsAccepted(t *testing.T) {
	type service struct{ Environment map[string]string }
	services := readExample[struct{ Services map[string]service }](t, "compose.yaml").Services
	for _, name := range []string{"proxy", "second-proxy"} {
		t.Run(name, func(t *testing.T) { checkContainer(t, services[name].Environment) })
	}
}

func TestTheKubernetesExampleIsAccepted(t *testing.T) {
	type pod struct {
		Sidecars []struct {
			Env []struct{ Name, Value string }
		} `yaml:"initContainers"`
	}
	type deployment struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	variables := map[string]string{}
	for _, variable := range readExample[deployment](t, "kubernetes.yaml").Spec.Template.Spec.Sidecars[0].Env {
		variables[variable.Name] = variable.Value
	}
	checkContainer(t, variables)
	// Kubernetes gives each container such variables for every service of its namespace.
	checkContainer(t, map[string]string{
		"PLANWRIGHT_PORT": "tcp://10.0.0.1:3307", "PLANWRIGHT_PORT_3307_TCP": "tcp://10.0.0.1:3307", "PLANWRIGHT_SERVICE_HOST": "10.0.0.1",
	})
}
