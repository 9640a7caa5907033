# yaml-language-server: $schema=../../plugins/generators/schema.json
kind: batch_on_message
description: Adds up the orders that arrive as messages, by product.
paused: true
tags: [example]

subscription: order-batches
wait_minutes: 0.5
poll_seconds: 10
pipeline: order_totals.py
folder: "gs://{{ var.value.jobs_bucket }}/orders"
options:
  output: "gs://{{ var.value.jobs_bucket }}/order-totals"
