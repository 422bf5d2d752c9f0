name: Leaderboard

# A pull request runs its own copy of this file, with no secret and no right to write. So it could
# rewrite its check: docs/leaderboard.md says how maintainers guard against that.
on:
  pull_request:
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
      github.event_name == 'pull_request' &&
      !(github.event.pull_request.head.repo.full_name == github.repository &&
        contains(github.event.pull_request.labels.*.name, 'leaderboard maintenance'))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # HEAD is the merge of the pull request, and its first parent is the base branch.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      # A paths filter would not do: it reads only the first files of a large pull request.
      - name: See whether the pull request touches the board
        id: changes
        run: git diff --quiet HEAD^1 HEAD -- leaderboard || echo "board=true" >> "$GITHUB_OUTPUT"
      # This comes first, so that the package which judges the entries is the base branch's.
      - name: Refuse changes to anything but entries, such as verified.json
        if: steps.changes.outputs.board
        run: |
          echo "A submission may change only its own folder in leaderboard/entries, not:"
          git diff --no-renames --name-only --exit-code --line-prefix="- " HEAD^1 HEAD -- \
            . ':!leaderboard/entries/'
      - uses: actions/setup-python@v7
        if: steps.changes.outputs.board
        with:
          python-version: "3.12"
      - run: python -m pip install .
        if: steps.changes.outputs.board
      - name: Refuse changes to the entries of built-in methods
        if: steps.changes.outputs.board
        run: |
          mapfile -t reserved < <(python -c 'from xaibench.methods.registry import METHODS
          for name in METHODS: print(f"leaderboard/entries/{name}")')
          test "${#reserved[@]}" -gt 0
          echo "A submission may change only its own folder in leaderboard/entries, not:"
          git diff --no-renames --name-only --exit-code --line-prefix="- " HEAD^1 HEAD -- \
            "${reserved[@]}"
      - name: Rescore the entries, without running their code
        if: steps.changes.outputs.board
        run: xaibench verify

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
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
      - uses: actions/checkout@v7
        with:
          ref: main
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install --editable .
      - name: Copy new entries and marks into the package
        run: python scripts/publish_entries.py
      - name: Rescore every entry, and build the table and the site
        run: xaibench leaderboard --out site --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v5
      - name: Commit the table and the package's copy if they changed
        run: |
          git add leaderboard/README.md xaibench/results/published_entries
          if ! git diff --cached --quiet; then
            git -c user.name="github-actions[bot]" \
              -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
              commit -m "Publish the leaderboard's entries"
            git push
          fi
