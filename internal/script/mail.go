package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"strconv"
	"strings"
	"sync"

	"github.com/wneessen/go-mail"
)

// Mail says how mail_to sends.
type Mail struct {
	Server   string `option:"server" help:"The SMTP server, as host or host:port. The port is 25 unless given."`
	From     string `option:"from" help:"The sender's address."`
	User     string `option:"user" help:"The account to log in with, if the server wants one."`
	Password string `option:"password" help:"The account's password, as ${env.NAME}."`
	TLS      string `option:"tls" help:"required, optional, none or implicit. It is implicit on port 465, required with a user, and otherwise optional."`
}

// Mailer is a job's [Mail] with its references replaced.
type Mailer struct {
	Mail
	// Unset is the error of a setting that has no value. It fails a mail_to, not the job.
	Unset error
}

// Check reports what is wrong with settings that are given.
func (m Mailer) Check() error {
	if m.Mail == (Mail{}) || m.Unset != nil {
		return nil
	}
	if m.Server == "" || m.From == "" {
		return errors.New("want a server and a from address")
	}
	_, err := m.client()
	if _, bad := netmail.ParseAddress(m.From); bad != nil {
		err = errors.Join(err, fmt.Errorf("got from %q, want an address", m.From))
	}
	return err
}

func (m Mailer) client() (*mail.Client, error) {
	host, port, err := net.SplitHostPort(m.Server)
	if err != nil {
		host, port = m.Server, "25"
	}
	number, err := strconv.Atoi(port)
	if err != nil {
		return nil, fmt.Errorf("got server %q, want host or host:port", m.Server)
	}
	options, usual := []mail.Option{mail.WithPort(number)}, "optional"
	if m.User != "" {
		// The library sends a password unencrypted only to this very machine.
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(m.User), mail.WithPassword(m.Password))
		usual = "required"
	}
	if port == "465" {
		usual = "implicit"
	}
	switch strings.ToLower(cmp.Or(m.TLS, usual)) {
	case "required":
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	case "optional":
		options = append(options, mail.WithTLSPolicy(mail.TLSOpportunistic))
	case "none":
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
		if m.User != "" {
			options = append(options, mail.WithSMTPAuth(mail.SMTPAuthPlain))
		}
	case "implicit":
		options = append(options, mail.WithSSL())
	default:
		return nil, fmt.Errorf("got tls %q, want required, optional, none or implicit", m.TLS)
	}
	return mail.NewClient(host, options...)
}

// send mails plain text to addresses that commas or semicolons part.
func (m Mailer) send(ctx context.Context, to, subject, body string) error {
	if m.Unset != nil {
		return m.Unset
	}
	recipients, err := netmail.ParseAddressList(strings.Trim(strings.ReplaceAll(to, ";", ","), ", "))
	if err != nil {
		return fmt.Errorf("got %q, want a list of addresses", to)
	}
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.ToMailAddress(recipients...)
	message.Subject(strings.Join(strings.Fields(subject), " ")) // a header is one line
	message.SetBodyString(mail.TypeTextPlain, body)
	client, err := m.client()
	if err := errors.Join(err, message.From(m.From)); err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, message)
}

// History is what a run has printed and caught, for a mail to quote.
type History struct{ Trace, Errors Tail }

// Tail keeps the latest lines. It is safe for concurrent use.
type Tail struct {
	mu    sync.Mutex
	lines []string
}

// Add appends a line.
func (t *Tail) Add(line string) {
	const most = 1000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines[max(0, len(t.lines)-most):], line)
}

// quote returns the last n lines under a heading, or nothing if there are none.
func (t *Tail) quote(heading string, n int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n = min(n, len(t.lines)); n <= 0 {
		return ""
	}
	return "\n\n" + heading + ":\n" + strings.Join(t.lines[len(t.lines)-n:], "\n")
}
