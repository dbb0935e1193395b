package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/credential"
)

// credentialPaths returns verboo's state, and where programs keep their logins.
func credentialPaths(project events.Project, env []string) []string {
	paths := []string{project.Home, "/etc/shadow", "/etc/ssl/private"}
	for name := range strings.FieldsSeq(`.verboo .ssh .gnupg .password-store .netrc .git-credentials .pgpass .my.cnf
		.aws .azure .kube .docker .oci .boto .s3cfg .vault-token .terraformrc .terraform.d .pulumi .fly .wrangler
		.npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token
		.claude .claude.json .codex .gemini .aru .local/share/opencode .local/share/keyrings .mozilla
		.bash_history .zsh_history Library/Keychains Library/Cookies`) {
		paths = append(paths, filepath.Join(project.UserHome, name))
	}
	config := cmp.Or(lookUp(env, "XDG_CONFIG_HOME"), filepath.Join(project.UserHome, ".config"))
	for name := range strings.FieldsSeq("gcloud gh hub glab-cli git/credentials doctl hcloud rclone op sops containers/auth.json google-chrome chromium") {
		paths = append(paths, filepath.Join(config, name))
	}
	for name := range strings.FieldsSeq(`AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR
		AZURE_FEDERATED_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG KUBECONFIG DOCKER_CONFIG GNUPGHOME GH_CONFIG_DIR NETRC`) {
		paths = append(paths, filepath.SplitList(lookUp(env, name))...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" || strings.HasPrefix(path, "/dev/") })
}

func withoutCredentials(env, keep []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		_, hasPassword := credential.PasswordIn(value)
		return !slices.Contains(keep, name) && (leadsToLogin(name) || credential.Named(name) || hasPassword)
	})
}

// leadsToLogin reports whether a variable belongs to a cloud's or a key agent's programs.
func leadsToLogin(name string) bool {
	family, _, _ := strings.Cut(strings.ToUpper(name), "_")
	return slices.Contains([]string{"AWS", "AZURE", "ARM", "GOOGLE", "GCLOUD", "CLOUDSDK", "KUBECONFIG", "SSH", "GPG", "VAULT", "OP", "DBUS"}, family)
}

// lookUp returns a variable's last value.
func lookUp(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
