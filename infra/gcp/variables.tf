variable "project" {
  description = "The id of a Google Cloud project with billing on."
  type        = string
}

variable "region" {
  description = "A region that has Cloud Run functions, Cloud Scheduler, Cloud Tasks and Firestore."
  type        = string
  default     = "us-central1"
}

variable "name" {
  description = "Starts every resource's name. Two deployments in one project need two names and two databases."
  type        = string
  default     = "tickwork"

  validation {
    # A service account's id has 30 characters at most, and "-scheduler" takes 10.
    condition     = can(regex("^[a-z][a-z0-9-]{2,18}[a-z0-9]$", var.name))
    error_message = "Expected 4 to 20 lowercase letters, digits and hyphens, starting with a letter."
  }
}

variable "source_dir" {
  description = "What infra/stage.py wrote. By default build/functions in this checkout."
  type        = string
  default     = null
}

variable "runtime" {
  description = "The functions' Python runtime."
  type        = string
  default     = "python311"
}

variable "database" {
  description = "The Firestore database's id, such as \"(default)\". By default the same as name."
  type        = string
  default     = null
}

variable "create_database" {
  description = "False uses a database that exists, in Native mode. Only its tickwork_* collections are touched."
  type        = bool
  default     = true
}

variable "database_edition" {
  description = "The edition of a database that exists. Terraform cannot look it up, and only STANDARD works."
  type        = string
  default     = null

  validation {
    condition     = upper(coalesce(var.database_edition, "STANDARD")) == "STANDARD"
    error_message = "Expected STANDARD. The Enterprise edition refuses the single-field indexes and exemptions that this module sets. Leave create_database on, and Tickwork gets a Standard database of its own."
  }
}

variable "database_location" {
  description = "Where a new database lies, such as \"eur3\". By default the region."
  type        = string
  default     = null
}

variable "protect_database" {
  description = "Turns on a new database's delete protection, and makes a destroy leave the database in place."
  type        = bool
  default     = true
}

variable "retention" {
  description = "How long finished executions are kept."
  type        = string
  default     = "30d"

  validation {
    condition     = can(regex("^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$", var.retention)) && can(regex("[1-9]", var.retention))
    error_message = "Expected a duration such as 30d or 12h."
  }
}

variable "history_retention" {
  description = "How long entries of the history of changes are kept."
  type        = string
  default     = "400d"

  validation {
    condition     = can(regex("^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$", var.history_retention)) && can(regex("[1-9]", var.history_retention))
    error_message = "Expected a duration such as 400d."
  }
}

variable "oidc_audiences" {
  description = "The audiences that an oidc step may name."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for audience in var.oidc_audiences : can(regex("^[^\\s,\"\\\\]+$", audience))])
    error_message = "Expected one audience in each entry, with no space, comma, quote or backslash."
  }
}

variable "oauth_account" {
  description = "A service account of your own for oauth steps to act as. By default one that the module makes, with no roles."
  type        = string
  default     = null

  validation {
    condition     = var.oauth_account == null || can(regex("^[a-z0-9._-]+@[a-z0-9.-]+\\.gserviceaccount\\.com$", var.oauth_account))
    error_message = "Expected an address in lower case, such as nightly-jobs@my-project.iam.gserviceaccount.com."
  }
}

variable "public_api" {
  description = "False puts IAM in front of the API as well as its token, and so shuts out webhooks and callbacks."
  type        = bool
  default     = true
}

variable "api_invokers" {
  description = "Who may reach a private API, such as \"group:ops@example.com\". They need a token too."
  type        = set(string)
  default     = []
}

variable "public_url" {
  description = "The API's address from outside, if you put your own domain in front of it."
  type        = string
  default     = null

  validation {
    condition     = var.public_url == null || can(regex("^https://[^/?#\\s][^?#\\s]*$", var.public_url))
    error_message = "Expected an address with no query, such as https://tickwork.example.com."
  }
}

variable "notify" {
  description = "The workflow that gets the alerts of schedules, queues and workflows that name none."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z0-9._-]*$", var.notify))
    error_message = "Expected the name of a workflow, such as slack."
  }
}

variable "allow_scripts" {
  description = "Allows script steps. An API token can then run any code as the run function's account."
  type        = bool
  default     = false
}

variable "allow_private_targets" {
  description = "Lets url steps reach loopback and private addresses."
  type        = bool
  default     = false
}

variable "secrets" {
  description = "Secrets for workflows, as NAME = value. The values land in the state file."
  type        = map(string)
  default     = {}
  sensitive   = true

  validation {
    condition     = alltrue([for name, value in var.secrets : can(regex("^[A-Z_][A-Z0-9_]*$", name)) && trimspace(value) != ""])
    error_message = "Expected names such as SLACK_URL, and no empty value."
  }
}

variable "existing_secrets" {
  description = "Secrets for workflows that are in the project's Secret Manager already. The values stay out of the state."
  type        = map(object({ secret = string, version = optional(string, "latest") }))
  default     = {}

  validation {
    condition = alltrue([
      for name, each in var.existing_secrets : can(regex("^[A-Z_][A-Z0-9_]*$", name)) && can(regex("^[\\w-]+$", each.secret))
    ])
    error_message = "Expected entries such as SLACK_URL = { secret = \"slack-url\" }, with the secret's id and not its path."
  }
}

variable "otel" {
  description = "OTEL_* variables for all three functions, such as OTEL_EXPORTER_OTLP_ENDPOINT."
  type        = map(string)
  default     = {}

  validation {
    condition     = alltrue([for name in keys(var.otel) : can(regex("^OTEL_[A-Z0-9_]+$", name)) && !endswith(name, "_HEADERS")])
    error_message = "Expected names such as OTEL_EXPORTER_OTLP_ENDPOINT. Headers hold keys, so they go in otel_headers."
  }
}

variable "otel_headers" {
  description = "A secret in the project's Secret Manager that holds the value of OTEL_EXPORTER_OTLP_HEADERS."
  type        = object({ secret = string, version = optional(string, "latest") })
  default     = null

  validation {
    condition     = var.otel_headers == null || can(regex("^[\\w-]+$", var.otel_headers.secret))
    error_message = "Expected { secret = \"otel-headers\" }, with the secret's id and not its path."
  }
}

variable "generations" {
  description = "Each label stands for one generated value. All are valid at once, and the first is the one handed out."
  type = object({
    api_token   = optional(list(string), ["1"])
    read_token  = optional(list(string), ["1"])
    signing_key = optional(list(string), ["1"])
  })
  default = {}

  validation {
    condition     = alltrue([for labels in values(var.generations) : length(labels) > 0 && length(distinct(labels)) == length(labels)])
    error_message = "Expected one label or more in each list, and none twice, such as [\"2\", \"1\"]."
  }
}

variable "max_instances" {
  description = "The most instances of each function, which bounds the cost."
  type        = object({ api = optional(number, 10), tick = optional(number, 10), run = optional(number, 10) })
  default     = {}

  validation {
    condition     = alltrue([for count in values(var.max_instances) : count >= 1])
    error_message = "Expected at least 1 for each function."
  }
}

variable "run_memory" {
  description = "Memory of a run instance, up to 4Gi. Scripts and the files they write count against it."
  type        = string
  default     = "1Gi"
}

variable "queue_log_sampling" {
  description = "The share of the queues' operations that is logged, from 0 to 1."
  type        = number
  default     = 1

  validation {
    condition     = var.queue_log_sampling >= 0 && var.queue_log_sampling <= 1
    error_message = "Expected a number from 0 to 1, such as 0.1."
  }
}

variable "alert_emails" {
  description = "Who is told when ticks stop or work is stuck."
  type        = set(string)
  default     = []
}

variable "alert_channels" {
  description = "Cloud Monitoring channels to tell too, as projects/PROJECT/notificationChannels/ID."
  type        = list(string)
  default     = []
}

variable "alerts_notify_nobody" {
  description = "True allows a deployment with no alert_emails or alert_channels. Its alerts show only in the console."
  type        = bool
  default     = false
  nullable    = false
}
