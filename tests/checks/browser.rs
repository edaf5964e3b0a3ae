//! Browser checks.

use std::time::Duration;

use super::*;

#[test]
fn each_check_has_its_own_page_storage_and_helpers_and_can_restart_the_app() {
    run_offline(async {
        let helper = "export const button = page.getByRole('button');";
        let own_storage = "import { button } from './_page.mjs';
            await page.goto(APP_URL);
            expect(await page.evaluate(() => localStorage.length)).toBe(0);
            await page.evaluate(() => localStorage.setItem('a', 'b'));
            await button.click();";
        let restarts = "const get = async (path) => (await page.request.get(path)).text();
            const [count, pid] = [await get('/add'), await get('/pid')];
            await restartApp();
            expect(await get('/pid')).not.toBe(pid);
            expect(await get('/count')).toBe(count);";
        let checks = [
            ("1/_page.mjs", helper),
            ("1/a.mjs", own_storage),
            ("1/b.mjs", own_storage),
            ("1/c.mjs", CLICKS),
            ("2/_again.mjs", restarts),
            ("2/d.mjs", restarts),
            ("2/e.mjs", "import './_again.mjs';"),
        ];
        assert_passed(&web_app(SERVE).await.replay(&checks).await);
    });
}

#[test]
fn a_failure_names_its_line_and_what_the_page_threw() {
    run_offline(async {
        let project = web_app(SERVE).await;
        let broken = project.commit_with("server.py", &SERVER.replace("fetch(", "fetsh(")).await;
        let files = files(&[("1/add.mjs", &CLICKS.replace("/\\d/", "'1', { timeout: 500 }"))]);
        let replayed = project.runner().replay(&broken, &files, &paths(&files), |_| {}).await.unwrap();
        let output = failure(&replayed, "1/add.mjs");
        for part in ["fetsh is not defined", "Expected: \"1\"", "at add.mjs:3: await expect(page"] {
            assert!(output.contains(part), "{output}");
        }
    });
}

#[test]
fn a_check_that_hangs_or_exits_fails_and_spares_the_others() {
    run_offline(async {
        let mut project = web_app(SERVE).await;
        project.settings.check_limit = Duration::from_secs(5);
        let checks = [
            ("1/exit.mjs", "process.exit(0);"),
            ("1/wait.mjs", "await new Promise(() => {});"),
            ("1/slow.mjs", "const forever = { timeout: 0 };\nawait page.getByText('Absent').click(forever);"),
            ("1/fine.mjs", CLICKS),
        ];
        let replayed = project.replay(&checks).await;
        assert!(failure(&replayed, "1/exit.mjs").contains("stopped the program"));
        assert!(failure(&replayed, "1/slow.mjs").contains("5s.\nat slow.mjs:2: await page"), "{replayed:?}");
        assert!(failure(&replayed, "1/wait.mjs").contains("did not end within"));
        assert!(replayed.results.iter().any(|result| result.passed), "{replayed:?}");
    });
}

#[test]
fn a_broken_check_is_told_from_one_that_fails() {
    run_offline(async {
        let checks = [
            ("1/syntax.mjs", "await page.goto('/');\nconst = 1;"),
            ("1/name.mjs", "await pgae.goto('/');"),
            ("1/import.mjs", "import { test } from '@playwright/test';"),
            ("1/await.mjs", "await page.goto('/');\nexpect(page.locator('nothing')).toBeVisible();"),
            ("1/json.mjs", "await (await page.request.get('/')).json();"),
        ];
        let trials = web_app(SERVE).await.trial(&checks).await;
        for (trial, part) in
            trials.iter().zip(["syntax.mjs:2", "name.mjs:1", "@playwright/test", "`await` is missing"])
        {
            assert!(matches!(trial, Trial::Broken { output } if output.contains(part)), "{trial:?}");
        }
        assert!(matches!(trials[4], Trial::Fails { .. }), "{trials:?}");
    });
}

#[test]
fn a_browser_that_cannot_start_is_an_error_and_shell_checks_do_not_need_it() {
    run_offline(async {
        let mut project = web_app(SERVE).await;
        project.config.browser = Some("/usr/bin/false".into());
        let (runner, files) = (project.runner(), files(&[("1/a.sh", STARTS_EMPTY), ("1/b.mjs", CLICKS)]));
        let error = runner.replay(&project.commit, &files, &paths(&files), |_| {}).await.unwrap_err();
        assert!(error.to_string().contains("/usr/bin/false does not start"), "{error}");
        assert_passed(&runner.replay(&project.commit, &files, &paths(&files)[..1], |_| {}).await.unwrap());
    });
}
