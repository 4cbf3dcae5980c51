# Paste this at https://api.slack.com/apps ("Create New App", "From a manifest"), with your own address in both URLs.
display_information:
  name: Muster
  description: Plan, approve and follow changes to node pools
features:
  app_home:
    messages_tab_enabled: true # an outcome comes here when the bot is not in the channel
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: Muster
  slash_commands:
    - command: /muster
      url: https://muster.example.com/chat/slack
      description: Change node pools
      usage_hint: scale prod/gpu 8 | status | help
      should_escape: false
oauth_config:
  scopes:
    bot: [commands, chat:write]
settings:
  interactivity:
    is_enabled: true
    request_url: https://muster.example.com/chat/slack
