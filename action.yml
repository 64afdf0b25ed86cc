name: goldens
description: Judge a port of a model against its golden, and name the block that is wrong
branding:
  icon: check-circle
  color: yellow

inputs:
  golden:
    description: A folder, a file, s3:// or hf://. By default the one in goldens.yaml
    default: ""
  candidate:
    description: The run under test. It needs `golden`. By default the one in goldens.yaml
    default: ""
  replay:
    description: Whether to record the candidate first, by replaying the golden on this runner's engine
    default: "false"
  target:
    description: For the replay, a deployment from goldens.yaml
    default: ""
  layers:
    description: Only these layers, such as 12, 10-14 or 3,12
    default: ""
  tokens-only:
    description: Whether to judge tokens and logprobs alone, where the golden has blocks too
    default: "false"
  reports:
    description: The folder for result.json, junit.xml, summary.md and report.html
    default: goldens-reports
  artifact:
    description: The name to upload the reports under. Empty uploads nothing
    default: goldens-reports
  working-directory:
    description: Where goldens.yaml is looked for, and where relative paths start
    default: .

outputs:
  verdict:
    description: pass, fail, inconclusive, or error where the runs could not be recorded or compared
    value: ${{ steps.gate.outputs.verdict }}
  reports:
    description: The absolute path of the reports' folder
    value: ${{ steps.gate.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Build goldens
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --ignore-scripts --include=dev --no-audit --no-fund && npm run build

    - name: Compare with the golden
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_GOLDEN: ${{ inputs.golden }}
        INPUT_CANDIDATE: ${{ inputs.candidate }}
        INPUT_REPLAY: ${{ inputs.replay }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_LAYERS: ${{ inputs.layers }}
        INPUT_TOKENS_ONLY: ${{ inputs.tokens-only }}
        INPUT_REPORTS: ${{ inputs.reports }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' && steps.gate.outputs.reports != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.gate.outputs.reports }}
        if-no-files-found: ignore
