locals {
  alert_channels = concat([for channel in google_monitoring_notification_channel.email : channel.name], var.alert_channels)

  # Log events which show that work is stuck although ticks succeed. A hand-off or a start that fails once is made good
  # within a minute, so those two have to go on for a while.
  troubles = {
    overdue = {
      title    = "work is overdue"
      duration = "60s"
      advice   = "Work has been due for over five minutes. Look at the logs of the two queues and of `${var.name}-run`: a queue may be paused, its calls refused, or the function full."
    }
    handoff_failed = {
      title    = "tasks cannot be created"
      duration = "600s"
      advice   = "Cloud Tasks refuses tasks or does not answer, so steps start late or not at all."
    }
    start_failed = {
      title    = "runs cannot be started"
      duration = "600s"
      advice   = "The tick's starts keep failing. Look at the schedules' `last_error`, and at the logs of `${var.name}-api`."
    }
    clock_wrong = {
      title    = "a clock is wrong"
      duration = "60s"
      advice   = "An instance's clock differs from Firestore's, so it does no work."
    }
  }
}

# Wake-ups call tick too, and could hide that the minute job has stopped.
resource "google_logging_metric" "ticks" {
  project     = var.project
  name        = "${var.name}-ticks"
  description = "Calls by the minute job that Tickwork answered with 200."
  filter = join(" AND ", [
    "resource.type = \"cloud_run_revision\"",
    "resource.labels.service_name = \"${var.name}-tick\"",
    "httpRequest.userAgent : \"Google-Cloud-Scheduler\"",
    "httpRequest.status = 200",
  ])

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
  }

  depends_on = [google_project_service.this]
}

resource "google_monitoring_notification_channel" "email" {
  for_each = var.alert_emails

  project      = var.project
  display_name = "Tickwork: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }

  depends_on = [google_project_service.this]
}

resource "google_monitoring_alert_policy" "ticks_stopped" {
  project               = var.project
  display_name          = "${var.name}: ticks have stopped"
  combiner              = "OR"
  severity              = "CRITICAL"
  notification_channels = local.alert_channels

  conditions {
    display_name = "No tick has succeeded for about ten minutes"

    condition_threshold {
      filter                  = "resource.type = \"cloud_run_revision\" AND metric.type = \"logging.googleapis.com/user/${google_logging_metric.ticks.name}\""
      comparison              = "COMPARISON_LT"
      threshold_value         = 1
      duration                = "300s"
      evaluation_missing_data = "EVALUATION_MISSING_DATA_ACTIVE"

      # Summed over revisions, or each upgrade would look like a stop.
      aggregations {
        alignment_period     = "300s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = "Schedules are not firing. Run `tickwork doctor` against ${local.public_url}, then look at the Cloud Scheduler job `${google_cloud_scheduler_job.tick.name}` and the logs of the function of that name."
  }

  lifecycle {
    precondition {
      condition     = length(var.alert_emails) + length(var.alert_channels) > 0 || var.alerts_notify_nobody
      error_message = "Nobody would be told if ticks stop. In terraform.tfvars, set alert_emails = [\"you@example.com\"] or alert_channels, or else alerts_notify_nobody = true."
    }
  }
}

resource "google_logging_metric" "trouble" {
  for_each = local.troubles

  project     = var.project
  name        = "${var.name}-${replace(each.key, "_", "-")}"
  description = "Tickwork's ${each.key} log events."
  filter = join(" AND ", [
    "resource.type = \"cloud_run_revision\"",
    "resource.labels.service_name = (${join(" OR ", [for function in keys(local.functions) : "\"${var.name}-${function}\""])})",
    "jsonPayload.event = \"${each.key}\"",
  ])

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
  }

  depends_on = [google_project_service.this]
}

resource "google_monitoring_alert_policy" "trouble" {
  for_each = local.troubles

  project               = var.project
  display_name          = "${var.name}: ${each.value.title}"
  combiner              = "OR"
  severity              = "CRITICAL"
  notification_channels = local.alert_channels

  conditions {
    display_name = "Tickwork logs ${each.key}"

    condition_threshold {
      filter                  = "resource.type = \"cloud_run_revision\" AND metric.type = \"logging.googleapis.com/user/${google_logging_metric.trouble[each.key].name}\""
      comparison              = "COMPARISON_GT"
      threshold_value         = 0
      duration                = each.value.duration
      evaluation_missing_data = "EVALUATION_MISSING_DATA_INACTIVE"

      # A failing start is tried again only every five minutes, at the next tick, and the window must span that gap.
      aggregations {
        alignment_period     = "420s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = "${each.value.advice} Search the logs for `jsonPayload.event = \"${each.key}\"`, and run `tickwork doctor` against ${local.public_url}."
  }
}
