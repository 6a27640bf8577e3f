"""Play in a browser, and study a game record on a page. docs/browser.md is the guide."""
