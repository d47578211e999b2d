greeting: hello
hook: idle
