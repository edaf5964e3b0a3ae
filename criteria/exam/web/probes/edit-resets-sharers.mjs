import { openGroup } from "./_group.mjs";

await openGroup("Trip", ["Fuel"]);
await page.getByRole("link", { name: "Fuel" }).click();
expect(await page.getByRole("checkbox", { name: "C" }).isChecked()).toBe(false);
