# A job for .gitlab-ci.yml. goldens is in the project's package.json, and goldens.yaml names the golden.
goldens:
  tags: [gpu]
  timeout: 2h
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - rm -rf goldens-reports
    - npm ci
    - >-
      npx --no -- goldens check --json goldens-reports/result.json --junit goldens-reports/junit.xml
      --markdown goldens-reports/summary.md --html goldens-reports/report.html
  artifacts:
    when: always
    expose_as: goldens report
    paths: [goldens-reports/report.html]
    reports:
      junit: goldens-reports/junit.xml
