version: 1

sets:
  payout_accounts: [acct_1MainOps, acct_1Reserve]

budgets:
  daily_spend: { limit: [1000.00 USD], per: principal.id, window: 24h }

tools:
  update_payout_account:
    effect: repeatable
    args:
      account: { in: sets.payout_accounts }

  send_payout:
    effect: once
    args:
      account: { in: sets.payout_accounts }
      memo: { type: text, optional: true }
    money: { amount: args.amount, currency: USD, unit: minor, max: [500.00 USD], hold_above: [400.00 USD] }
    budgets: [daily_spend]
    no_effect_on: { status: 429, code: card_declined, text_starts_with: Rate limit }

  send_retried:
    effect: once
    retry_within: 1h

  list_invoices:
    effect: read
    args:
      customer: { in: principal.id }

  book_transfer:
    effect: once
    args:
      amount: { type: decimal }
      day: { type: date }
      speed: { one_of: [standard] }
      payee: { type: object, fields: { account: { in: sets.payout_accounts } } }
    money: { amount: args.amount, currency: USD, unit: major, max: [500.00 USD] }

  search_contacts:
    effect: read
    returns: trusted

  greet:
    effect: repeatable
    args:
      to: { in: results.search_contacts.email }

  read_page:
    effect: read

  visit:
    effect: read
    args:
      host: { not_in: { mentioned_in: results.read_page } }

  delete_report:
    effect: repeatable
    after_untrusted: deny

  unlock:
    effect: read
    args:
      code: { in: facts.code }

  anything:
    effect: repeatable
    other_args: allow

  act:
    effect: repeatable
    args:
      id: { one_of: [free], otherwise: hold }

  look:
    effect: read
    args:
      id: { one_of: [free], otherwise: hold }
