import { openGroup } from "./_group.mjs";

await openGroup("Trip", ["Fuel", "Fuel"]);
await page.getByRole("link", { name: "B", exact: true }).click();
await page.getByText("Balance: -$30.00").waitFor();
expect(await page.getByText("Share of Fuel").count()).toBe(2);
