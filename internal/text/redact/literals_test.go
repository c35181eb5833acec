package redact

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// besideNames have § where any value is a secret, and ¶ where one that looks generated is.
var besideNames = []string{
	`	apiKey := "§"`,
	`var token string = "§"`,
	"const signingKey = `§`",
	`	user, password := name, "§"`,
	`	password2 := []byte("§")`,
	`	secret := getenv("APP_SECRET", "§")`,
	`	if password == "§" {`,
	`	u := url.UserPassword(name, "§")`,
	`	req.SetBasicAuth("bob", "§")`,
	`	smtpPass := "§" + "§"`,
	`	apiKeys := []string{"§", "§"}`,
	`		"token": []byte("§"),`,
	`	t.Setenv("DB_PASSWORD", "§")`,
	`	exec.Command("psql", "--password", "§", "--host", "database")`,
	`	{Name: "DB_PASSWORD", Value: "§"},`,
	`const char *password = "§";`,
	`static const char kApiKey[] = "§";`,
	`std::string password{"§"};`,
	`const wchar_t *db_password_ = L"§";`,
	`#define API_TOKEN "§"`,
	"#define API_TOKEN \\\n    \"§\"",
	"const std::string kSecret =\n    \"§\"\n    \"§\";\n\"unrelated\"",
	`let token: &str = "§";`,
	`let password: &str = "§";`,
	`const TOKEN: &'static str = "§";`,
	`let password = String::from("§");`,
	`let secret: &[u8] = b"§";`,
	`let secret = r#"§"#;`,
	`"password" => "§",`,
	`"password" =[REDACTED] "§",`,
	`let secret = [REDACTED]"§");`,
	`:password => '§'`,
	`<property name="password" value="§"/>`,
	`2026-12-01T09:00:00Z src/db.c:4:13: note: it's const char *password = "§";`,
	`level=error msg="near apiKey := \"§\"" user="robert"`,
	`const k = "¶" // the API token`,
	`	tokenForAdmin := "¶"`,
	`assert_eq!("¶", password);`,
	`	req.Header.Set("Authorization", "Basic ¶")`,
	`	password, other := "§", name`,
	`	tokenStr := "§"`,
	`	os.Setenv("SECRET_KEY_BASE", "§")`,
	`#define API_TOKEN_V2 "§"`,
	`const SECRET: &[u8; 9] = b"§";`,
	`let token = &"§";`,
	`	hmacKey := []byte("¶")`,
	`const char *pass = "¶";`,
	`	errorReportingToken := "¶"`,
	`SMTP_PASS=§ ./it -smtp.pass §`,
	`running [mysql -uroot -p§ shop]`,
	`level=info cmd="mysql -uroot -p§"`,
	`	exec.Command("mysql", "-uroot", "-p§")`,
	`mysql.exe -e 'select 1;' -p§`,
	`{"args":["mysql","-uroot","-p§","shop"]}`,
	`{"args":["./it","-db.password","§","-v"]}`,
	`got {User:bob Password:§ Port:5432}`,
	"\x1b[01;31m\x1b[Kpassword\x1b[m\x1b[K=§",
	"\x1b[1mpassword\x1b(B\x1b[m=§",
	`got "\x1b[36mpassword\x1b[0m=§ ok"`,
	`+ ./it -db.password § -v`,
	`+ ./it --db.password § -token §`,
	`+ mysql -uroot -p§ shop`,
	`./mysql -p§`,
	`+ sudo /opt/db/mysql -uroot -p§`,
	`level=info cmd=mysql -uroot -p§`,
	`cmd=/usr/bin/mysql -p§`,
	`./it --password  § -db.password   § shop`,
	"./it --password\t§; sshpass -p\t§ ssh; curl -u  bob:§",
	`ENV DB_PASSWORD §`,
	`Step 3/9 : ENV API_TOKEN  ¶`,
	`setenv DB_PASSWORD §`,
	`{user => bob, password => §, token => ¶}`,
	`sh -c '/usr/bin/mysqldump -h db -p§'`,
	`+ docker login -u ci -p § registry`,
	"\x1b[36mpassword\x1b[0m=§ \x1b[36muser\x1b[0m=bob",
	"\x1b[36mapi_key=\x1b[0m§",
	"\x1b[3mtoken\x1b[0m\x1b[2m=\x1b[0m\"§\"",
}

var withoutSecrets = []string{
	`	password := os.Getenv("DB_PASSWORD")`,
	`	if password == "" { return errors.New("empty") }`,
	`	ErrBadPassword = errors.New("wrong")`,
	`	tokenURL := "https://example.com/oauth2/v1/token"`,
	`	passwordFile := "testdata/users"`,
	`	log.Printf("bad password for %s", "robert")`,
	`	password, err := prompt("Enter your password")`,
	`	check(password, "robert")`,
	`	fset := token.NewFile("main.go")`,
	`	case token == "(":`,
	`import "go/token"`,
	`unexpected token "identifier"`,
	`password authentication failed for user "postgres"`,
	`    password_test.go:12: got "robert", want "roberta"`,
	`level=info msg="token refreshed" trace="4bf92f3577b34da6a3ce"`,
	`--- FAIL: TestPassword/given_"robert" (0.00s)`,
	`=== RUN   TestLogin/password_"a1b2c3d4e5f6g7"`,
	`<testcase classname="auth" name="rejects_bad_password" time="0.010">`,
	`thread 'auth::bad_password' panicked at 'mismatch', src/lib.rs:4:5`,
	`  shop.(*Box[go.shape.struct { Password string "json:\"password\" db:\"a1b2c3d4e5f6\"" }]).Get()`,
	`    #1 Vault::rotateSecret('lambda0'()) vault.cc:4`,
	`  Location is global 'secret' of size 8 at 0x55 (app+0x1)`,
	`go test -tags mysql -parallel 4 ./mysql -p 1`,
	`docker run -p 3306:3306 mysql; mkdir -pv data`,
	`mysql -p shop`,
	`go test -race ./store/mysql -parallel 4`,
	`DB=mysql go test -tags=mysql -parallel 4`,
	`  -p, --password   Password of the account`,
	`ENV DB_PASSWORD_FILE /run/secrets/db`,
	`DB_PASSWORD undefined`,
	`Password => prompt(user), Token => continue, Secret => Kind::Hidden,`,
	`DB="mysql" go test -tags "mysql" -parallel 4`,
	`{"args":["go","test","-tags","mysql","-parallel","4"]}`,
	`duplicate key "4bf92f3577b34da6a3ce" key="4bf92f3577b34da6a3ce"`,
	`	key := "customers"`,
	`	monkey := "4bf92f3577b34da6a3ce"`,
	`	secret := "/run/secrets/db"`,
	`first_pass=true bypass=everything`,
	`--- FAIL: TestFlags/-token (0.00s)`,
	`	token := os.Getenv("GH_PAT")`,
	`	user, password, _ := strings.Cut(pair, ":")`,
	"{\n\t\"authorization\",\n\t\"cache-control\",",
}

func TestValuesBesideTellingNames(t *testing.T) {
	var r *Redactor
	for _, line := range slices.Concat(besideNames, withoutSecrets) {
		text := strings.NewReplacer("§", "sword"+"fish", "¶", random).Replace(line)
		want := strings.NewReplacer("§", placeholder, "¶", placeholder).Replace(line)
		if got := r.String(text); got != want || r.String(got) != got {
			t.Errorf("redact %q\n got %q\nthen %q", text, got, r.String(got))
		}
		for name, wrap := range wrappers {
			if got := r.String(wrap(text)); got != wrap(want) && (name != "XML" || !strings.Contains(text, "\x1b")) {
				t.Errorf("in %s\n got %s\nwant %s", name, got, wrap(want))
			}
		}
		// Only an outright assignment blocks: earlier releases left the rest in logs that they called redacted.
		if strings.Contains(line, `*password = "`) || strings.Contains(line, "Key = `") {
			continue
		}
		w := r.Writer(io.Discard)
		_, _ = io.WriteString(w, text+"\n")
		if slices.ContainsFunc(w.Hits(), func(hit Hit) bool { return hit.Kind.IsCredential() }) {
			t.Errorf("%q would make a run incomplete: %v", text, w.Hits())
		}
	}
}

func TestBase64ThatStartsAsAPathDoes(t *testing.T) {
	if got := Stored(`var token string = "/` + random + `"`); strings.Contains(got, random) {
		t.Errorf("the token stays: %s", got)
	}
}

func TestNameAndValueAsJSONMembers(t *testing.T) {
	const line = `{"env":[{"name":"DB_PASSWORD","value":"§"},{"name":"DB_USER","value":"robert"}],"required":["DB_PASSWORD","DB_USER"]}`
	if got, want := Stored(strings.ReplaceAll(line, "§", password)), strings.ReplaceAll(line, "§", placeholder); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFlagsAmongArguments(t *testing.T) {
	for _, command := range []string{
		"./it -db.password § -run TestToken", "mysql -uroot -p§ shop", "redis-cli -a § ping", "go test -tags mysql -parallel 4", "mysql -p shop",
	} {
		got := (*Redactor)(nil).Args(strings.Fields(strings.ReplaceAll(command, "§", password)))
		if want := strings.Fields(strings.ReplaceAll(command, "§", placeholder)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
