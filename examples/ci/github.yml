# Save as .github/workflows/goldens.yml. goldens.yaml names the golden and the engine.
name: goldens

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    # A runner with the accelerator and the vLLM build under test.
    runs-on: [self-hosted, linux]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - id: goldens
        uses: OWNER/goldens@main
        with:
          replay: true
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - name: Comment on the pull request
        if: ${{ !cancelled() && steps.goldens.outputs.reports != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          REPORTS: ${{ steps.goldens.outputs.reports }}
        run: gh pr comment "$NUMBER" --body-file "$REPORTS/summary.md" --edit-last --create-if-none
