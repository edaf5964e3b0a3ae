// What a saved browser check is given.
declare const page: import("playwright").Page;
declare const expect: typeof import("playwright/test").expect;
