use_default_settings: true
search:
  formats: [json]
server:
  # Only Skye can reach this instance, and the limiter would take it for a bot.
  limiter: false
