# Verifies the results in a pull request, and deploys the leaderboard from main.
# Copy it to .github/workflows/ in the leaderboard's repository. docs/guides/publish-a-board.md has the other steps.
name: Leaderboard

on:
  # Never pull_request_target, which would give a stranger's pull request a token that may write.
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: leaderboard-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"

      - name: Install the harness and the graphs
        env:
          HARNESS: ${{ vars.HARNESS }}
          SUITES: ${{ vars.SUITES }}
        run: |
          pip install "${HARNESS:?Set the repository variable HARNESS}"
          for suite in $SUITES; do harness suite fetch "$suite"; done

      # The pull request as it would be merged, or main. It is read as data: nothing in it is installed, imported or run.
      - uses: actions/checkout@v7
        with:
          path: proposed
          persist-credentials: false

      - name: Publish
        run: |
          shopt -s nullglob
          if [ -n "$(find proposed -type l -regex 'proposed/\(board\|submissions\|about.toml\).*')" ]; then
            echo "board/, submissions/ and about.toml may hold no symbolic link." >&2
            exit 1
          fi
          harness leaderboard proposed/board proposed/submissions/*/ --about proposed/about.toml --out site

      - name: Verify
        run: harness verify site

      - if: github.event_name == 'pull_request'
        uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: accepted
          persist-credentials: false

      # This only informs, so that a broken main does not block the pull request that mends it.
      - name: Say what the submissions add
        if: github.event_name == 'pull_request'
        continue-on-error: true
        run: |
          shopt -s nullglob
          harness leaderboard accepted/board accepted/submissions/*/ --out before > /dev/null
          harness leaderboard proposed/submissions/*/ --out before

      - if: github.event_name == 'push'
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

  deploy:
    if: github.event_name == 'push'
    needs: verify
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
