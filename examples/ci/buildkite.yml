# A step for .buildkite/pipeline.yml. goldens is in the project's package.json, and goldens.yaml names the golden.
steps:
  - label: goldens
    agents:
      queue: gpu
    timeout_in_minutes: 120
    artifact_paths: goldens-reports/*
    # Buildkite turns $$ into $ when it uploads a pipeline.
    command: |
      set -e
      rm -rf goldens-reports
      npm ci
      status=0
      npx --no -- goldens check --json goldens-reports/result.json --junit goldens-reports/junit.xml \
        --markdown goldens-reports/summary.md --html goldens-reports/report.html || status=$$?
      case $$status in 0) style=success ;; 3) style=warning ;; *) style=error ;; esac
      if [ -f goldens-reports/summary.md ]; then
        buildkite-agent annotate --context goldens --style "$$style" < goldens-reports/summary.md
      fi
      exit "$$status"
