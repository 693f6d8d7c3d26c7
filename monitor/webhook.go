package monitor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Webhook posts each [Alert] as JSON, with two more fields: "state", which is "firing" or "resolved", and
// "text". Any status but 2xx is a failure. Errors leave the URL out, since it is often a secret.
func Webhook(address string) Notifier {
	type body struct {
		Alert
		State string `json:"state"`
		Text  string `json:"text"`
	}
	return NotifierFunc(func(ctx context.Context, alert Alert) error {
		state := "resolved"
		if alert.Resolved.IsZero() {
			state = "firing"
		}
		return post(ctx, address, body{alert, state, alert.String()})
	})
}

// slackText keeps a name such as "<!channel>" from being a mention or a link.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Slack is a [Webhook] in the format of Slack's incoming webhooks.
func Slack(address string) Notifier {
	type body struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
	}
	return NotifierFunc(func(ctx context.Context, alert Alert) error {
		mark := "✅ "
		if alert.Resolved.IsZero() {
			mark = "🚨 "
		}
		return post(ctx, address, body{Text: mark + slackText.Replace(alert.String())})
	})
}

// A redirect would turn the POST into a GET that seems to succeed.
var webhookClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post[T any](ctx context.Context, address string, body T) (err error) {
	defer func() {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = fmt.Errorf("posting to the webhook: %w", withURL.Err)
		}
	}()
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}
