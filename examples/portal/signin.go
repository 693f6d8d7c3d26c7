package main

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"

	"github.com/baton/baton/web"
)

// This file stands in for your own accounts. It asks for no password, so it serves only this machine. All that
// the rest needs from it is the name of the company that is asking.

var companies = []string{"Acme", "Globex", "Initech"}

// The operator runs the product, and is the only one who may see the dashboard.
const operator = "operator"

// user returns a company, the operator, or "" for someone who has not signed in.
func (p *portal) user(r *http.Request) string {
	cookie, err := r.Cookie("portal_session")
	if err != nil {
		return ""
	}
	stored, _ := p.sessions.Load(cookie.Value)
	name, _ := stored.(string)
	return name
}

func showSignIn(w http.ResponseWriter, r *http.Request) {
	if err := render(w, http.StatusOK, "sign-in", view{"Companies": companies}); err != nil {
		fail(w, r, err)
	}
}

func (p *portal) signIn(w http.ResponseWriter, r *http.Request) {
	name, home := r.PathValue("name"), "/"
	if name == operator {
		home = "/dashboard/"
	}
	if _, err := web.Loopback()(r); err != nil || name != operator && !slices.Contains(companies, name) {
		http.Error(w, "Only someone on this machine may sign in, under a name from the list.", http.StatusForbidden)
		return
	}
	session := rand.Text()
	p.sessions.Store(session, name)
	http.SetCookie(w, &http.Cookie{Name: "portal_session", Value: session, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, home, http.StatusSeeOther)
}

// forCompany serves a route to a customer who has signed in.
func (p *portal) forCompany(serve func(w http.ResponseWriter, r *http.Request, company string) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		company := p.user(r)
		if !slices.Contains(companies, company) {
			http.Redirect(w, r, "/sign-in", http.StatusSeeOther)
			return
		}
		if err := serve(w, r, company); err != nil {
			fail(w, r, err)
		}
	})
}

// onlyOperator is the dashboard's [web.Auth].
func (p *portal) onlyOperator(r *http.Request) (web.User, error) {
	if p.user(r) != operator {
		return web.User{}, errors.New("not the operator")
	}
	return web.User{Name: operator}, nil
}
