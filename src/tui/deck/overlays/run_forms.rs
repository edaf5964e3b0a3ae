//! The forms that change the run's limits, gates and agents.

use futures_util::FutureExt;
use strum::VariantArray;

use super::dialog::Dialog;
use crate::{
    control::{RoleChoice, RoleChoices},
    link,
    run::{Budget, Command, Effort, GateKind, GatePolicies, Phase, Role},
    settings::Config,
    tui::{
        deck::{context::ViewContext, effect::order},
        widgets::Field,
    },
};

pub fn budget(cx: &ViewContext<'_>) -> Dialog {
    let setup = &cx.state.setup;
    let (cap, rounds) = (cx.facts.view.cap_usd, setup.limits.max_rounds);
    let fields = vec![
        Field::line("Budget, dollars", &cap.map_or("none".to_owned(), |cap| cap.exact())).help(&format!(
            "{} is spent. The run pauses before it would pass this; none lifts the cap.",
            cx.cost()
        )),
        Field::line("Rounds a sprint", &rounds.to_string())
            .help("A sprint that has not passed by then fails."),
    ];
    Dialog::new("Budget and rounds", "apply", fields, move |form, cx| {
        let budget: Budget = form.parse(0, str::parse)?;
        let whole = |text: &str| text.parse().ok().filter(|rounds| *rounds > 0);
        let new_rounds: u32 =
            form.parse(1, |text| whole(text).ok_or(format!("{text:?} is not a number from 1 up")))?;
        let (budget, rounds) =
            ((budget.cap != cap).then_some(budget), (new_rounds != rounds).then_some(new_rounds));
        Some(order(cx, Command::SetLimits { budget, rounds, resume: true }, "The limits are set."))
    })
    .focused(usize::from(cx.phase == Phase::Failed))
}

pub fn gates(cx: &ViewContext<'_>) -> Dialog {
    const TIMED: &str = "timed";
    let policies = cx.state.setup.gates;
    let written = |kind: &GateKind| policies.get(*kind).to_string();
    let is_wait = |text: &String| text.starts_with(|c: char| c.is_ascii_digit());
    // A wait that was set elsewhere stays on offer beside the one typed here.
    let choice = |kind: &GateKind| {
        let own = Some(written(kind)).filter(is_wait);
        let options = ["always", "failures", "never", TIMED].map(str::to_owned).into_iter().chain(own);
        let help = "When to ask you: always, only on a failure, never, or for a time, then approve.";
        Field::choice(&format!("After the {kind}"), options, &written(kind)).help(help)
    };
    let mut fields: Vec<_> = GateKind::VARIANTS.iter().map(choice).collect();
    fields.push(Field::line("Timed gates wait", "10m").help("Such as 90s, 10m or 2h."));
    Dialog::new("Gates", "apply", fields, |form, cx| {
        let mut gates = GatePolicies::default();
        for (field, kind) in GateKind::VARIANTS.iter().enumerate() {
            let field = if form.text(field) == TIMED { GateKind::VARIANTS.len() } else { field };
            *gates.get_mut(*kind) = form.parse(field, str::parse)?;
        }
        Some(order(cx, Command::SetGates { gates }, "The gates are set."))
    })
    .focused(cx.facts.view.gate.map_or(0, |gate| gate.kind as usize))
}

/// A field for each role, written as on the command line.
pub fn cast(cx: &ViewContext<'_>) -> Dialog {
    const UNCHANGED: &str = "as before";
    let setup = &cx.state.setup;
    let roles: Vec<Role> = setup.switches.roles().collect();
    let written = |role: &Role| {
        let agent = &setup.cast[*role];
        agent.model.iter().fold(agent.agent.clone(), |name, model| format!("{name}:{model}"))
    };
    let before: Vec<_> = roles.iter().map(written).collect();
    let agents = Config::of_run(cx.paths, setup).unwrap_or_default().agent_names().join(", ");
    let help = format!("AGENT or AGENT:MODEL, from its next step. The agents are {agents}.");
    let mut fields: Vec<_> = roles
        .iter()
        .zip(&before)
        .map(|(role, text)| Field::line(role.into_str(), text).help(&help))
        .collect();
    let efforts = [UNCHANGED].into_iter().chain(Effort::VARIANTS.iter().map(Effort::into_str));
    fields.push(
        Field::choice("effort", efforts, UNCHANGED)
            .help("For the roles that you change or, if none, for all."),
    );
    let at_work = cx.working().map_or(Role::Generator, |step| step.role());
    let focus = roles.iter().position(|role| *role == at_work).unwrap_or_default();
    let dialog = Dialog::new("Agents", "apply", fields, move |form, cx| {
        let mut choices = RoleChoices::default();
        choices.effort =
            Effort::VARIANTS.iter().copied().find(|effort| effort.into_str() == form.text(roles.len()));
        for (field, role) in roles.iter().enumerate() {
            if form.text(field).trim() != before[field] {
                choices.cast.push(form.parse(field, |text| format!("{role}={text}").parse::<RoleChoice>())?);
            }
        }
        let (setup, paths, run) = (cx.state.setup.clone(), cx.paths.clone(), cx.run.clone());
        let job = async move {
            // Asking an external program who pays takes a while.
            for command in tokio::task::spawn_blocking(move || choices.commands(&setup, &paths)).await?? {
                link::send(&run, command).await?;
            }
            Ok("The agents are set.".to_owned())
        };
        Some(Ok(job.boxed_local()))
    });
    dialog.focused(focus).drafted(&setup.cast)
}
