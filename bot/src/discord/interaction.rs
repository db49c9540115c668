//! Commands, completions, taps and forms, each answered in time and for its sender's eyes only.

use std::sync::Arc;
use std::time::Duration;

use gateway::channel::{Body, Card, ChannelError, Event, Message, Receipt};
use serde_json::{Value, json};
use serenity::all::{
    ActionRowComponent, ApplicationId, CreateInteractionResponse as Response,
    CreateInteractionResponseMessage, Interaction, InteractionId, MessageFlags, ModalInteraction,
};
use serenity::http::{LightMethod, Route};
use tokio::sync::oneshot;
use vault::Secret;

use super::api::{Api, with_json};
use super::inbound::Origin;
use super::markdown::Markdown;
use super::payload::{self, MOST_INPUTS};
use crate::card;
use crate::lanes::Lanes;

/// Discord fails an interaction that has no answer after three seconds, the journey included.
const PATIENCE: Duration = Duration::from_millis(1500);

/// The type of response that shows a message.
const MESSAGE: u8 = 4;

const TOO_LATE: &str = "The form could not open in time. Please try again.";
const TOO_LONG: &str = "Discord cannot show this form. Use the dashboard instead.";
const FAILED: &str = "That could not be handled. Please try again.";

/// How to say that an event was taken.
enum Acknowledgement {
    /// Under a message, nothing needs to be shown.
    Silent,
    Line(String),
    NoChoices,
}

struct Responder {
    api: Arc<Api>,
    id: InteractionId,
    application_id: ApplicationId,
    token: Secret,
    acknowledgement: Acknowledgement,
}

pub fn handle(api: &Arc<Api>, lanes: &mut Lanes, interaction: &Interaction) {
    let Some((origin, event, acknowledgement)) = translate(interaction) else { return };
    let (id, application_id) = (interaction.id(), interaction.application_id());
    let Some(inbound) = origin.inbound(id.to_string(), event) else { return };
    let token = Secret::new(interaction.token());
    let responder = Responder { api: api.clone(), id, application_id, token, acknowledgement };
    let receipt = lanes.feed(inbound);
    lanes.errand("answer an interaction", responder.answer(receipt));
}

fn translate(interaction: &Interaction) -> Option<(Origin<'_>, Event, Acknowledgement)> {
    Some(match interaction {
        Interaction::Command(it) => {
            let command = format!("/{}", it.data.name);
            let argument = it.data.options.first().and_then(|option| option.value.as_str());
            let text = Secret::new(format!("{command} {}", argument.unwrap_or_default()).trim());
            let event = Event::Message(Message { text, ..Message::default() });
            // The argument may be a code, so it is not repeated.
            let line = Acknowledgement::Line(format!("✓ {command}"));
            (Origin(&it.user, it.guild_id, it.channel_id), event, line)
        }
        Interaction::Autocomplete(it) => {
            let (command, typed) = (it.data.name.clone(), it.data.autocomplete()?.value.into());
            let event = Event::Complete { command, typed };
            (Origin(&it.user, it.guild_id, it.channel_id), event, Acknowledgement::NoChoices)
        }
        Interaction::Component(it) => {
            let event = Event::Tap(it.data.custom_id.clone());
            (Origin(&it.user, it.guild_id, it.channel_id), event, Acknowledgement::Silent)
        }
        Interaction::Modal(it) => {
            let acknowledgement = match it.message {
                Some(_) => Acknowledgement::Silent,
                None => Acknowledgement::Line("✓".into()),
            };
            (Origin(&it.user, it.guild_id, it.channel_id), filled_in(it), acknowledgement)
        }
        _ => return None,
    })
}

fn filled_in(modal: &ModalInteraction) -> Event {
    let inputs = modal.data.components.iter().flat_map(|row| &row.components);
    let values = inputs.filter_map(|component| {
        let ActionRowComponent::InputText(input) = component else { return None };
        Some((input.custom_id.clone(), Secret::new(input.value.as_deref().unwrap_or_default())))
    });
    Event::Form { data: modal.data.custom_id.clone(), values: values.collect() }
}

impl Responder {
    async fn answer(self, mut receipt: oneshot::Receiver<Receipt>) -> Result<(), ChannelError> {
        let prompt = tokio::time::timeout(PATIENCE, &mut receipt).await.map(Result::ok);
        let response = match (prompt, &self.acknowledgement) {
            (Ok(Some(Receipt::Choices(choices))), Acknowledgement::NoChoices) => {
                Response::Autocomplete(payload::choices(&choices))
            }
            (_, Acknowledgement::NoChoices) => Response::Autocomplete(payload::choices(&[])),
            (Ok(Some(Receipt::Taken)), Acknowledgement::Silent) => Response::Acknowledge,
            (Ok(Some(Receipt::Form(form))), _) if form.fields.len() <= MOST_INPUTS => {
                Response::Modal(payload::modal(&form))
            }
            (Ok(receipt), _) => {
                let show = |layout| {
                    let data = payload::message(&layout, MessageFlags::EPHEMERAL);
                    self.respond(json!({"type": MESSAGE, "data": data}))
                };
                return card::present(Body::Card(&self.card(receipt)), &Markdown, show).await;
            }
            (Err(_), _) => return self.answer_late(receipt).await,
        };
        self.respond(json!(response)).await
    }

    async fn answer_late(&self, receipt: oneshot::Receiver<Receipt>) -> Result<(), ChannelError> {
        let thinking = Response::Defer(CreateInteractionResponseMessage::new().ephemeral(true));
        self.respond(json!(thinking)).await?;
        let (application_id, token) = (self.application_id, self.token.expose());
        let route = Route::WebhookOriginalInteractionResponse { application_id, token };
        let fill_in = |layout| {
            let payload = payload::message(&layout, MessageFlags::empty());
            self.api.run(with_json(LightMethod::Patch, route, &payload))
        };
        card::present(Body::Card(&self.card(receipt.await.ok())), &Markdown, fill_in).await
    }

    /// A receipt as something to show. A form comes here only when it cannot be opened.
    fn card(&self, receipt: Option<Receipt>) -> Card {
        let line = match (receipt, &self.acknowledgement) {
            (Some(Receipt::Card(card)), _) => return card,
            (Some(Receipt::Notice(notice)), _) => notice,
            (Some(Receipt::Form(form)), _) if form.fields.len() > MOST_INPUTS => TOO_LONG.into(),
            (Some(Receipt::Form(_)), _) => TOO_LATE.into(),
            (Some(_), Acknowledgement::Line(line)) => line.clone(),
            (Some(_), _) => "✓".into(),
            (None, _) => FAILED.into(),
        };
        Card { lines: vec![line], ..Card::default() }
    }

    async fn respond(&self, response: Value) -> Result<(), ChannelError> {
        let route =
            Route::InteractionResponse { interaction_id: self.id, token: self.token.expose() };
        self.api.run(with_json(LightMethod::Post, route, &response)).await
    }
}
