locals {
  # The timeouts of tick and run are their tasks' dispatch deadlines. A step lasts 25 minutes at most.
  # A tick is busy throughout, so few share an instance. Calls of run mostly wait, and an instance is billed once.
  functions = {
    api  = { timeout = 120, memory = "512Mi", concurrency = 40 }
    tick = { timeout = 120, memory = "512Mi", concurrency = 4 }
    run  = { timeout = 1800, memory = var.run_memory, concurrency = 40 }
  }

  # A function cannot refer to its own address, so this spells out Cloud Run's deterministic one.
  url = {
    for function in keys(local.functions) :
    function => "https://${var.name}-${function}-${data.google_project.this.number}.${var.region}.run.app"
  }
  queue = {
    for key, queue in google_cloud_tasks_queue.this :
    key => "projects/${var.project}/locations/${var.region}/queues/${queue.name}"
  }
  public_url = trimsuffix(coalesce(var.public_url, local.url.api), "/")

  environment = jsondecode(templatefile("${path.module}/environment.json", {
    store                 = "firestore://${var.project}/${local.database}"
    api_url               = local.url.api
    public_url            = local.public_url
    tick_url              = local.url.tick
    run_url               = local.url.run
    queue                 = local.queue.steps
    wake_queue            = local.queue.wake
    tasks_account         = google_service_account.this["tasks"].email
    allow_scripts         = var.allow_scripts
    allow_private_targets = var.allow_private_targets
    start_oidc            = !var.public_api
    retention             = var.retention
    history_retention     = var.history_retention
    notify                = var.notify
    oauth_account         = local.oauth_account
    oidc_audiences        = join(",", var.oidc_audiences)
  }))

  source_dir = coalesce(var.source_dir, "${path.module}/../../build/functions")
}

data "archive_file" "source" {
  type             = "zip"
  source_dir       = local.source_dir
  output_path      = "${path.root}/.terraform/${var.name}-source.zip"
  output_file_mode = "0644"

  lifecycle {
    precondition {
      condition     = fileexists("${local.source_dir}/tickwork/__init__.py")
      error_message = "The source is not staged. Run: python3 infra/stage.py"
    }
  }
}

resource "google_storage_bucket" "source" {
  project                     = var.project
  name                        = "${var.name}-source-${data.google_project.this.number}-${var.region}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true

  depends_on = [google_project_service.this]
}

# Named by its content, since a function is rebuilt only when the name changes.
resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  name   = "${data.archive_file.source.output_sha256}.zip"
  source = data.archive_file.source.output_path
}

resource "google_artifact_registry_repository" "images" {
  project       = var.project
  location      = var.region
  repository_id = var.name
  format        = "DOCKER"

  cleanup_policies {
    id     = "delete-old"
    action = "DELETE"

    condition {
      older_than = "604800s"
    }
  }

  cleanup_policies {
    id     = "keep-newest"
    action = "KEEP"

    most_recent_versions {
      keep_count = 3
    }
  }

  depends_on = [google_project_service.this]
}

resource "google_cloudfunctions2_function" "this" {
  for_each = local.functions

  project  = var.project
  location = var.region
  name     = "${var.name}-${each.key}"

  build_config {
    runtime           = var.runtime
    entry_point       = each.key
    service_account   = google_service_account.this["build"].id
    docker_repository = google_artifact_registry_repository.images.id

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email            = google_service_account.this[each.key].email
    available_cpu                    = "1" # Concurrency needs a whole one.
    available_memory                 = each.value.memory
    timeout_seconds                  = each.value.timeout
    max_instance_request_concurrency = each.value.concurrency
    min_instance_count               = 0
    max_instance_count               = var.max_instances[each.key]
    environment_variables            = merge(local.environment[each.key], var.otel)

    dynamic "secret_environment_variables" {
      for_each = toset(local.secrets_of[each.key])

      content {
        key        = secret_environment_variables.key
        project_id = var.project
        secret     = local.secret_sources[secret_environment_variables.key].secret
        version    = local.secret_sources[secret_environment_variables.key].version
      }
    }
  }

  # New code must find its indexes built. Those take minutes, in which new grants take effect too.
  depends_on = [
    google_artifact_registry_repository_iam_member.build_images,
    google_cloud_tasks_queue_iam_member.enqueuer,
    google_cloud_tasks_queue_iam_member.wake_enqueuer,
    google_firestore_field.expiry,
    google_firestore_field.indexed,
    google_firestore_index.this,
    google_project_iam_member.build_logs,
    google_project_iam_member.build_source,
    google_project_iam_member.store,
    google_secret_manager_secret_iam_member.reader,
    google_service_account_iam_member.acts_as_tasks,
    google_service_account_iam_member.agent_acts_as_tasks,
    google_service_account_iam_member.oauth_tokens,
  ]
}
