// What a user sees and does in VS Code's window. Each look waits until it holds.
import { join } from "node:path";

export class Workbench {
  constructor(page) {
    this.page = page;
    this.editor = page.locator(".editor-group-container.active .editor-instance .monaco-editor").first();
    // In the editor's text, each space is a no-break space.
    this.inlineValues = this.editor.locator(".view-line .debug-inline-value");
    this.dimmed = this.editor.locator('.view-line span[class*="TextEditorDecorationType"]');
  }

  /** Picks from the quick input, which takes a file's name, or `>` and a command's. */
  async pick(text, choice = text.replace(/^>/, "")) {
    await this.type(text);
    await this.choose(choice);
  }

  async type(text) {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(text);
  }

  /** It leaves the mouse where it is, since one row's tooltip would cover the next. */
  async choose(text) {
    await this.page.locator(".quick-input-list .monaco-list-row:visible", { hasText: text }).first().dispatchEvent("click");
  }

  async open(file) {
    await this.pick(file);
    await this.activeTab(file).waitFor();
    await this.editor.locator(".view-line").first().waitFor();
  }

  async putCursor(line, column) {
    await this.type(`:${line}:${column}`);
    await this.choose(`line ${line}`);
  }

  activeTab(file) {
    return this.page.locator(".tab.active").getByText(file, { exact: true });
  }

  lenses(title) {
    return this.editor.locator(".codelens-decoration a", { hasText: title });
  }

  view(title) {
    return this.page.locator(".pane", { has: this.page.locator(`.pane-header h3.title:text-is("${title}")`) });
  }

  row(view, text) {
    return this.view(view).locator(".monaco-list-row", { hasText: text });
  }

  async expand(row) {
    await row.locator(".monaco-tl-twistie").click();
  }

  /** Waits until the innermost frame is at this line, and the editor shows it. */
  async isStoppedAt(file, line) {
    const frame = this.view("Call Stack").locator(".stack-frame").first();
    await frame.filter({ hasText: new RegExp(`${RegExp.escape(file)}\\s*${line}:\\d`) }).waitFor();
    await this.activeTab(file).waitFor();
  }

  async chooseFromMenuOf(target, label) {
    await target.click({ button: "right" });
    // A menu ignores the mouse for a moment after it opens.
    await this.page.getByRole("menuitem", { name: label }).hover();
    await this.page.keyboard.press("Enter");
  }

  toolbarButton(label) {
    return this.page.locator(`.debug-toolbar [aria-label^="${label}"]`).first();
  }

  async stopDebugging() {
    await this.toolbarButton("Stop").click();
    await this.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  }

  /** Saves a picture if `VITRACE_SCREENSHOTS` names a folder. */
  async screenshot(name) {
    const folder = process.env.VITRACE_SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${name}.png`) });
  }
}
