package spark

import "regexp"

const masked = "[masked]"

const secretName = `[\w.-]*(?:password|passwd|pwd|secret|token|credential|api[._-]?key|access[._-]?key|account[._-]?key|private[._-]?key)[\w.-]*`

var (
	secretKey = regexp.MustCompile(`(?i)^` + secretName + `$`)

	secretPatterns = []struct {
		pattern     *regexp.Regexp
		replacement string
	}{
		{regexp.MustCompile(`(?i)(://[^\s:/@]+:)[^\s/@]+@`), "${1}" + masked + "@"},
		{regexp.MustCompile(`(?i)\b(` + secretName + `=)[^\s&;,'")\]]+`), "${1}" + masked},
	}
)

// MaskSecrets hides passwords, keys, tokens and URL signatures in free text.
// Spark redacts some settings, but never exception text or plans.
func MaskSecrets(text string) string {
	for _, secret := range secretPatterns {
		text = secret.pattern.ReplaceAllString(text, secret.replacement)
	}
	return text
}

// MaskSetting hides the whole value when its key names a secret, and otherwise
// any secret inside it.
func MaskSetting(key, value string) string {
	if secretKey.MatchString(key) {
		return masked
	}
	return MaskSecrets(value)
}
