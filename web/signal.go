package web

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// signal is the action of the form that sends one.
const signal admin.Action = "signal"

// A signalForm names its signal, so that a page which is out of date cannot answer a later one.
type signalForm struct {
	Name, Value string
	Problem     string // with the value, which was not sent
}

func formFor(awaited *worker.Awaited) signalForm {
	return signalForm{Name: awaited.Signal, Value: indent(awaited.Example)}
}

func (f signalForm) sentBack() outcome {
	return outcome{mend: &mending{"signal", "The signal was not sent", f}}
}

func (d *dashboard) sendSignal(r *request) (outcome, error) {
	form := signalForm{Name: r.field("signal"), Value: r.field("value")}
	if err := json.Unmarshal([]byte(form.Value), new(json.RawMessage)); err != nil {
		form.Problem = sentence("the value is not JSON: " + err.Error())
		return form.sentBack(), nil
	}
	err := d.admin.Client().Signal(r.ctx, r.Param("id"), form.Name, json.RawMessage(form.Value))
	if errors.Is(err, worker.ErrBadSignal) {
		_, why, _ := strings.Cut(err.Error(), worker.ErrBadSignal.Error()+": ")
		form.Problem = sentence(why)
		return form.sentBack(), nil
	}
	return outcome{}, err
}
