version: 1
name: application-resend-fixed
description: The application leaves retries to the producer.
extends: application-resend

workload:
  resend: false
