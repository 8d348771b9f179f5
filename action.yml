name: assay
description: Prove that each function after a compiler pass refines the one before it
inputs:
  source:
    description: A file, folder or pattern with the code before the pass, or with @src/@tgt pairs; without it, assay is only installed
    default: ""
  target:
    description: A file, folder or pattern with the code after the pass
    default: ""
  baseline:
    description: A file of known failures, which do not fail the job
    default: ""
  args:
    description: More flags for assay check, separated by white space
    default: ""
  reports:
    description: The folder for assay.json, assay.sarif, assay.xml and assay.html
    default: assay-reports
runs:
  using: composite
  steps:
    - name: Build assay
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/scripts/action-build"
    - name: Check
      if: inputs.source != ''
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/scripts/action"
      env:
        SOURCE: ${{ inputs.source }}
        TARGET: ${{ inputs.target }}
        BASELINE: ${{ inputs.baseline }}
        ARGS: ${{ inputs.args }}
        REPORTS: ${{ inputs.reports }}
