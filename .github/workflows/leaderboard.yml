name: Leaderboard

# pull_request_target takes this file from the base branch, so a pull request cannot rewrite its own
# check. In return, no step may install, import or run anything of the pull request's.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, labeled, unlabeled]
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  verify:
    # Maintainers change marks and built-in entries from a branch of this repository, with a label.
    if: >-
      github.event_name == 'pull_request_target' &&
      !(github.event.pull_request.head.repo.full_name == github.repository &&
        contains(github.event.pull_request.labels.*.name, 'leaderboard maintenance'))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
    steps:
      - name: Check out the base branch
        uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # A paths filter would not do: it reads only the first files of a large pull request.
      - name: Fetch the pull request, without checking it out
        id: changes
        run: |
          git fetch --no-tags origin "$HEAD_SHA"
          git diff --quiet "HEAD...$HEAD_SHA" -- leaderboard || echo "board=true" >> "$GITHUB_OUTPUT"
      - uses: actions/setup-python@v5
        if: steps.changes.outputs.board
        with:
          python-version: "3.12"
      - name: Install the base branch's xaibench
        if: steps.changes.outputs.board
        run: python -m pip install .
      - name: Refuse changes to verified.json, to built-in entries, or to anything but entries
        if: steps.changes.outputs.board
        run: |
          mapfile -t reserved < <(python -c 'from xaibench.methods.registry import METHODS
          for name in METHODS: print(f"leaderboard/entries/{name}")')
          test "${#reserved[@]}" -gt 0
          changes=$(
            git diff --no-renames --name-only "HEAD...$HEAD_SHA" -- . ':!leaderboard/entries/'
            git diff --no-renames --name-only "HEAD...$HEAD_SHA" -- "${reserved[@]}"
          )
          if [ -n "$changes" ]; then
            echo "A submission may change only its own folder in leaderboard/entries, not:"
            while read -r path; do echo "- $path"; done <<< "$changes"
            exit 1
          fi
      - name: Rescore the entries as they would be after the merge
        if: steps.changes.outputs.board
        run: |
          merged=$(git merge-tree --write-tree HEAD "$HEAD_SHA")
          git --work-tree="$RUNNER_TEMP" restore --source="$merged" -- leaderboard
          xaibench verify --board "$RUNNER_TEMP/leaderboard"

  publish:
    if: github.event_name != 'pull_request_target' && github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: leaderboard
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - name: Rescore every entry, and build the table and the site
        run: xaibench leaderboard --board leaderboard --out site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
      - name: Commit the table if it changed
        run: |
          git add leaderboard/README.md
          if ! git diff --cached --quiet; then
            git -c user.name="github-actions[bot]" \
              -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
              commit -m "Rebuild the leaderboard table"
            git push
          fi
