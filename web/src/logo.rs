//! A service's logo, or a lettermark where there is none.

use askama::Template;
use icondata_core::Icon;

const HUES: usize = 8;

macro_rules! icons {
    ($($name:ident)+) => { &[$((stringify!($name), icondata_si::$name)),+] };
}

/// Naming them one by one keeps the rest of the set, over 5 MB, out of the binary.
static ICONS: &[(&str, Icon)] = icons!(
    SiAirbyte SiAirtable SiAlgolia SiAlltrails SiAngular SiApollographql SiAppwrite SiAsana SiAstro
    SiAtlassian SiAudible SiAuth0 SiAutodesk SiBetterstack SiBitly SiBitrise SiBox SiBrave SiBrex
    SiBuildkite SiCaldotcom SiCalendly SiCashapp SiChakraui SiCircle SiClarivate SiClerk
    SiClickhouse SiClickup SiCloudflare SiCloudinary SiCockroachlabs SiDatadog SiDevexpress
    SiDigitalocean SiDiscord SiDocker SiDovetail SiDropbox SiDynatrace SiEgnyte SiEraser
    SiExcalidraw SiExpo SiFigma SiFirebase SiFusionauth SiG2 SiGit SiGithub SiGitlab SiGmail
    SiGodaddy SiGoogle SiGooglebigquery SiGooglecalendar SiGooglechrome SiGooglecloudstorage
    SiGoogledocs SiGoogledrive SiGooglemaps SiGooglepubsub SiGooglesheets SiGrafana SiHubspot
    SiHuggingface SiIfttt SiInstacart SiIntercom SiKagi SiKakao SiLinear SiLucid SiMake SiMapbox
    SiMercadopago SiMintlify SiMiro SiMixpanel SiMongodb SiNetlify SiNewrelic SiNotion
    SiOpenzeppelin SiPagerduty SiPaypal SiPerplexity SiPlanetscale SiPosthog SiPostman SiPrisma
    SiPulumi SiPydantic SiQt SiQuickbooks SiRailway SiRazorpay SiRedis SiRender SiReplicate SiResend
    SiSanity SiSentry SiShadcnui SiShopify SiSimilarweb SiSketchup SiSnyk SiSocket SiSonatype
    SiSquare SiStackoverflow SiStripe SiSupabase SiSurveymonkey SiSvelte SiTelegram SiThumbtack
    SiTodoist SiTomtom SiTrivago SiUdemy SiVercel SiWebflow SiWix SiWolfram SiWordpress SiX SiXero
    SiZapier SiZoom
);

#[derive(Template)]
#[template(path = "logo.html")]
pub struct Logo {
    image: Option<String>,
    letter: String,
    hue: usize,
}

impl askama::filters::HtmlSafe for Logo {}

/// `slug` names one of the Simple Icons.
pub fn of(service: &str, slug: Option<&str>) -> Logo {
    let letter = service.chars().find(|c| c.is_alphanumeric()).unwrap_or('S');
    let known = slug.filter(|slug| find(slug).is_some());
    Logo {
        image: known.map(|slug| crate::assets::path(&format!("{slug}.svg"))),
        letter: letter.to_uppercase().collect(),
        hue: service.bytes().map(usize::from).sum::<usize>() % HUES,
    }
}

pub fn svg(slug: &str) -> Option<String> {
    let shapes = find(slug)?.data;
    Some(format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">{shapes}</svg>"#))
}

fn find(slug: &str) -> Option<Icon> {
    let named = |name: &str| name["Si".len()..].eq_ignore_ascii_case(slug);
    ICONS.iter().find(|(name, _)| named(name)).map(|&(_, icon)| icon)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simple Icons added these after the release that `icondata_si` holds.
    const TOO_NEW: &[&str] =
        &["alphaxiv", "dodopayments", "livekit", "neon", "revenuecat", "tickettailor"];

    #[test]
    fn every_icon_that_the_directory_names_is_embedded() {
        let directory = directory::Directory::built_in();
        let slugs = directory.entries().filter_map(|entry| entry.icon.as_deref());
        let missing: Vec<_> =
            slugs.filter(|slug| find(slug).is_none() && !TOO_NEW.contains(slug)).collect();
        assert!(missing.is_empty(), "add these to ICONS: {missing:?}");
    }

    #[test]
    fn an_unknown_icon_gets_a_lettermark() {
        assert!(of("élan", Some("no-such-icon")).to_string().contains(">É<"));
    }
}
