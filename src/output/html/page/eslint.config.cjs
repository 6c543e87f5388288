const js = require("@eslint/js");

module.exports = [
  {
    files: ["*.js"],
    languageOptions: { ecmaVersion: 2022, sourceType: "script" },
    rules: {
      ...js.configs.recommended.rules,
      // The files are joined into one script, and tsc checks the names that they share.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      eqeqeq: "error",
      "prefer-const": "error",
      "max-len": ["error", 110],
      "no-eval": "error",
      // Names stay text, and numbers ignore the locale.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "toLocaleString"].map((property) => ({
          property,
        })),
      ],
    },
  },
];
