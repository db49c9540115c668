mcp:
  servers:
    - name: broker
      transport: sse
      url: "https://broker.example/sse"
      timeout_seconds: 90
      allowed_tools: [get_quote, place_order]
      require_declared_tools: true
    - name: scraper
      transport: stdio
      command: /usr/local/bin/scraper
      env:
        SCRAPER_TOKEN: "${ACME_TOKEN}"
  toolRateLimits:
    broker.place_order: { rps: 2, burst: 5 }
