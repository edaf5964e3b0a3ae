import js from "@eslint/js";

// tsc finds unknown names, and knows which ones Node and browsers supply.
export default [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
