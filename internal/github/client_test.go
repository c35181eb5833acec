package github

import "testing"

func TestURLsOfEachKindOfGitHub(t *testing.T) {
	for given, want := range map[string]string{
		"": "https://api.github.com/ https://github.com", "https://github.com": "https://api.github.com/ https://github.com",
		"https://git.example.com":         "https://git.example.com/api/v3/ https://git.example.com",
		"https://git.example.com/api/v3/": "https://git.example.com/api/v3/ https://git.example.com",
		"https://acme.ghe.com":            "https://api.acme.ghe.com/ https://acme.ghe.com",
	} {
		client, err := New(Config{APIURL: given, Token: "t"})
		if err != nil {
			t.Fatal(err)
		}
		if api := client.api; api.BaseURL.String()+" "+client.WebURL() != want {
			t.Errorf("%q gives %s and %s", given, api.BaseURL, client.WebURL())
		}
	}
	for _, config := range []Config{{}, {Token: "t", AppID: 1}, {AppID: 1, PrivateKey: []byte("x")}, {Token: "t", APIURL: "git.example.com"}} {
		if _, err := New(config); err == nil {
			t.Errorf("%+v was taken", config)
		}
	}
}
