return reply{ now = now() }
